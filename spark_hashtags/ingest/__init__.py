"""Files to posts.

`reader.read_split` turns one file into posts without Spark; `scan` runs it on the executors, and
`survivors` and `people` settle the result against what the warehouse already holds.
"""
