"""Reading a user's own portfolio: a Ghostfolio export, or a broker's list of activities."""
