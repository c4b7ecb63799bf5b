"""The study's tables and figures, on this simulator."""
