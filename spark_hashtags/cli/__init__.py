"""The command line: it parses flags, calls a job, and words the result."""
