"""The command line. A module here with `add_arguments` and `run` is a command of its name."""
