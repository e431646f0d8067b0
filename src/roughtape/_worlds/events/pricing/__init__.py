"""Exact arithmetic on related binary contracts, with each venue's fees."""
