import re
from pathlib import Path


def page(name):
    return (Path(__file__).parents[1] / name).read_text(encoding="utf-8")


def snippets(name):
    """The Python blocks of a page, as one program."""
    return "\n".join(re.findall(r"```python\n(.*?)```", page(name), re.DOTALL))
