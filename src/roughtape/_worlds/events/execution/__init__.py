"""Sending a spread's legs safely, and a paper account."""
