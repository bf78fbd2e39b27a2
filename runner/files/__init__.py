"""One module per workspace file."""
