"""COHERENCE items as training data."""
