"""The suite `contracts`: frozen cases that test roughtape's own tools, with no agent."""
