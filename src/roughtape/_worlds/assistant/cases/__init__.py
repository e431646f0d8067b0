"""Cases: what is asked, and what a good answer holds."""
