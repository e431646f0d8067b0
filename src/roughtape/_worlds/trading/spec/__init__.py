"""The order-book scenario's tables, and checking them as a whole."""
