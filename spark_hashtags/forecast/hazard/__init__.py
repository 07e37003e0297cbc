"""The hazard model: a self-exciting forecaster in discrete time, in three regressions.

    how many   posters over the horizon, apart for past posters and newcomers    `volume`
    when       their spread over the bins                                        `volume`
    who        each past poster's odds in a bin, given how many post in it       `panel`

A surprise in the number of posters moves all users at once. Keeping the three apart stops it from being blamed on
the users' features.
"""
