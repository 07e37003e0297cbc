"""Files to posts, in four layers: `files`, `parse`, `normalise` and `load`.

`reader.read_split` takes one file through the first three, without Spark. `load` runs that on the executors, and works
out what the result changes in the tables.
"""
