"""Making compiled programs quick to start: keeping them between runs, and calling them with few buffers."""
