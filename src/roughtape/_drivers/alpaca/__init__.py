"""`alpaca:COMMAND`: an unmodified bot that trades through Alpaca's API, on simulated time."""
