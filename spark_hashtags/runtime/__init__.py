"""The Spark session and what surrounds it: Delta set-up, progress and self-checks."""
