"""Early warnings, surges and staged hashtags, each raised knowing only the posts before it. See docs/alerts.md.

`monitor.Monitor` is the interface for a stream. It needs no engine, and gives the alerts of the job `alerts`:

    monitor = Monitor.load(folder) if folder.exists() else Monitor(AlertSettings())
    alerts = monitor.advance(new_posts, until, gaps)    # Arrow rows of `posts` in, rows of `alerts` out
    surges, surge_users = monitor.surges(since)         # they replace the stored rows raised from `since` on
    monitor.save(folder)                                # writes only what is new

    if lesson := monitor.lesson():                      # once a day, at 00:00 UTC; due an hour later
        monitor.adopt(lesson.learn())                   # `learn` is pure, so another thread or process may run it

The job reads gaps from the table `gaps`, so a client that stores them there gets the same alerts from both.

A `detector.Detector` follows some of the hashtags, and a `learning.Learner` learns from the examples of all of them.
The monitor has one of each, and `replay` has a detector for each block of hashtags.
"""
