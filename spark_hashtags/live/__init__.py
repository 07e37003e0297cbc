"""Live posts: `collect/` turns a network's stream into files, and `watch/` keeps a warehouse current from them."""
