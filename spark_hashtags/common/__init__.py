"""What several stages need: weeks, keys, hashtag rules and array helpers. It imports none of them."""
