"""Recommend the hashtags that each user will post next.

An `item` is a hashtag's index in the vocabulary, a `key` is the 64-bit hash of a user's id, and a `row` is a user's
index within a block. An `age` is in days before the cutoff. The scope `any` ranks all hashtags, and `new` only those
that the user has never posted.
"""
