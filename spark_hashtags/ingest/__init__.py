"""Files to posts.

`reader.read_split` turns one file into posts without Spark; `scan` runs it on the executors, and
`post_changes` and `people` work out what the result changes in the tables.
"""
