"""One run: its turn loop, its files, replay and resume."""
