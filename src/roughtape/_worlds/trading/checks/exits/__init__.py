"""The check `exits`: whether positions were closed and guarded as the agent meant."""
