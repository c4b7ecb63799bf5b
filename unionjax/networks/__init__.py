"""Flax modules, written for one episode. Callers vmap them."""
