"""The Delta tables: their schemas, atomic writes, the record of runs and the one-writer rule."""
