"""A seeded synthetic archive of any size, for the demo, tests and benchmarks. No real account or post is in it."""
