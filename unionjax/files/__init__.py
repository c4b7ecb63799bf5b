"""The files that planners bring and get back. Nothing here loads JAX, and CSV loads no spreadsheet library."""
