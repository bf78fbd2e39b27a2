"""`runner ui`: a local page over `runner.ops`."""
