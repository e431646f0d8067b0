"""Cards, summaries and comparisons, as data, text and pages."""
