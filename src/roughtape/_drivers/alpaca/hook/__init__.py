"""What runs inside the bot's own Python: 3.10 or later, with the standard library alone.

Each run gets a copy of this package under the name `_roughtape_hook`, so imports are relative.
"""
