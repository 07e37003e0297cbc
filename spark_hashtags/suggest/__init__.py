"""Hashtags for a text.

    frames     the stored sample of tagged posts, and each author's habits        DataFrames
    index      that sample as TF-IDF vectors                                      NumPy, from here on
    features   a draft's candidate hashtags, and the evidence for each
    model      trees that turn the evidence into chances; the ranked suggestions
    reasons    why, in words
    training   the examples: tagged posts of the last weeks, with their hashtags hidden

A draft is any post whose hashtags are asked for. Times are in days since 1970.
"""
