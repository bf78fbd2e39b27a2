"""One module per foreign scheduler."""
