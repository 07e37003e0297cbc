"""Which hashtags will each user post next?"""
