"""One declaration a stage, and the one runner that decides what is current and stores what is not.

`stage` says how a stage is declared, `runner` runs it, `registry` lists them all, and `run` frames a job.
"""
