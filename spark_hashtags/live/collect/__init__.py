"""From Bluesky's or Mastodon's stream to closed files that `ingest` reads. Nothing here needs an engine."""
