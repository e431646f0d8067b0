"""The order-book world."""
