"""Forecast when each user will post a hashtag again.

Time is cut into bins. An "origin" is the time from which a forecast is made, counted in bins before the cutoff. A fit
sees the "history" of bins before its origin, and predicts the "horizon" of bins after it.
"""
