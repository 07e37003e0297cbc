"""The reach model: how many distinct people will post a hashtag over a horizon.

It learns from all of an archive's hashtags at many origins, and needs only counts of the last eight periods to
forecast. A period is a day, or the horizon if that is longer. So a stream can refresh it every minute with no engine:

    model = fit_reach(uses, as_of, gaps=gaps)       # now and then; without it, ReachModel() is the built-in rule
    model.predict(monitor.window, monitor.coverage, hashtags, now)

`uses` has the columns hashtag, user_id and second. The model is a dataclass of numbers and text.
"""
