"""The portfolio-assistant world."""
