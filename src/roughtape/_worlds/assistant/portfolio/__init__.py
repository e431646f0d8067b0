"""A portfolio, its tax lots and its simulated prices."""
