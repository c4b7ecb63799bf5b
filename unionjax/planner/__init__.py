"""Planning for an office: search, repair, checks, explanations and the timeline."""
