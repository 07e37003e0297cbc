"""Find the nearest neighbours of users and hashtags (the "subjects"), by their weekly patterns or by their use."""
