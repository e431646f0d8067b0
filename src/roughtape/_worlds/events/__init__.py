"""Event markets: the simulated world, and tools for real venues."""
