"""One conversation, and the tools that the assistant may call."""
