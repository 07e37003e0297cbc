"""The third layer: from a record's fields to a post."""
