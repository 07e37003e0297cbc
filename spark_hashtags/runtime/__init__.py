"""The engines, and the one layer that gives blocks, shared values and checkpoints on all of them.

Only this package knows which engine runs, and only it may call the JVM.
"""
