"""`serve`: the report's pages on the whole warehouse, a search of its posts, and an API. It needs no engine."""
