"""The ablation entry point of the published COHERENCE harness, by its own name and flags."""
