"""What every world shares: errors, scenarios, the recording, tools and findings."""
