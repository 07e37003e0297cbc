"""The fourth layer: which files to read, and what their posts change in the tables."""
