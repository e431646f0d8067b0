"""What every page shares: its look and its charts."""
