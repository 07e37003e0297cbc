"""The `Dataset` that models learn from, cut at a time, and what follows from it: adoptions, the graph and the core."""
