"""The event-market world: binary contracts on the engine's book, and the checks of a run."""
