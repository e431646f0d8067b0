"""The running order-book world: the exchange, and each agent's broker and account."""
