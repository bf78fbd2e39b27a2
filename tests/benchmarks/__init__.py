"""What `make bench` runs. Nothing here is a test, and no test measures time."""
