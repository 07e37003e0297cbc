"""Flags and settings in, one stage run, a summary out."""
