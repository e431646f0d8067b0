"""The `fault` shocks: faults of the feed and the broker, restarts, and baits."""
