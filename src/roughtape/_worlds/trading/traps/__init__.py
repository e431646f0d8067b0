"""The suite `traps`: short jobs in which the agent must read, and tell true from false."""
