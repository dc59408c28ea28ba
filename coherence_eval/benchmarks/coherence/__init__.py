"""COHERENCE: put the shuffled pictures of an article back in their places."""
