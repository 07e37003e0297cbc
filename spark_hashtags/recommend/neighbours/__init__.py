"""Nearest neighbours of users and hashtags: by pattern, and by use."""
