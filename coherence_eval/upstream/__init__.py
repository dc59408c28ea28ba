"""Reading, writing and resuming the files of the published COHERENCE harness."""
