"""The jobs that are more than one stage, as functions that return typed results."""
