"""One size of generated episode for every test of evaluation, so that they share its compilation."""

DENSITY = 60
