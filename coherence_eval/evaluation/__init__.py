"""The loop that buys replies, and the files that keep them."""
