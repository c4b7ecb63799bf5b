"""Rules, learned agents, and the training that makes them."""
