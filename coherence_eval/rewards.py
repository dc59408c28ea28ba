"""A reward for reinforcement learning on exported items."""
