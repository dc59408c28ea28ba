"""The main entry points of the published COHERENCE harness, by their own names and flags."""
