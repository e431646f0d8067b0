"""The daily-bar world: drawn or real closes, traded by target weights."""
