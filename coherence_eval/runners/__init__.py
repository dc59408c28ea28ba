"""Runners: one request in, one reply out. Nothing here knows a benchmark."""
