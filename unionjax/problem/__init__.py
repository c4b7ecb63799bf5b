"""What is to be scheduled: by name (`spec`), as arrays (`arrays`), and drawn at random (`generator`)."""
