"""How `hunt` searches and shrinks an order-book scenario."""
