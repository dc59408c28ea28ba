"""Measures the harness: python -m scripts.benchmark --help. See docs/performance.md."""
