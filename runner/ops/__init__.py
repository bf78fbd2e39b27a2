"""What a user can do, written once. This is also the Python API."""
