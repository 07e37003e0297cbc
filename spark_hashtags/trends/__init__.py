"""What is trending, who started it, how it spread, and whether that was influence."""
