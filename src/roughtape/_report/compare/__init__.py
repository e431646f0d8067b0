"""Several agents' results on the same markets."""
