"""What recommenders learn from: adoptions, the time split and the k-core."""
