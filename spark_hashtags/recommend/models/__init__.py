"""The recommenders. `recommend.registry` lists them."""
