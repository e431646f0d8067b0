"""The check `rules`: whether the agent kept its owner's rules."""
