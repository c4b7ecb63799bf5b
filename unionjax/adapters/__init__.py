"""The environment behind other libraries' interfaces. `gymnasium` and `gymnax` need the extra of that name."""
