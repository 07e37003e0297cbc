"""The outlook: how many distinct users will post each hashtag in each of the coming weeks.

    counts         posts -> a row for each hashtag and week                       DataFrames
    history        those rows as sparse series, for one block of hashtags         NumPy, from here on
    anniversaries  the calendar's rules for when a day comes round again
    features       what is known of a hashtag at an origin
    learning       one model of P(users >= k), learned from the archive's earlier weeks
    distribution   that curve -> mean, median, interval and the chance of a rise
    reasons        the facts behind a forecast, in words

Weeks are 7 days counted from the cutoff, whatever its weekday. Week 0 begins at it, so the past is negative.
"""
