"""Finding and loading scenarios and suites."""
