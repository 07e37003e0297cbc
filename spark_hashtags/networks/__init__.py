"""Topics, communities and coordination. docs/networks.md has the methods."""
