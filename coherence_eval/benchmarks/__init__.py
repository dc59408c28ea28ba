"""Benchmarks: what to ask, and how to score the replies. Nothing here calls a model or writes a result."""
