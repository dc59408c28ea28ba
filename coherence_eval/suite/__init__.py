"""Many models on many benchmarks, from one file."""
