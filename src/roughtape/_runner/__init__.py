"""Finding scenarios, running agents in them, and replaying what was recorded."""
