"""Weekly profiles of users and hashtags, and the patterns that summarise them."""
