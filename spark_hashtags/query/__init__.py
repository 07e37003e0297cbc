"""A user's SQL: which engine may answer it, and the answer as text."""
