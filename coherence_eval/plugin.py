"""What a benchmark outside this package is written with. See docs/adding-a-benchmark.md."""

from coherence_eval.benchmarks.base import Benchmark, Call, Hub, Item, Metric, Outcome, Replies, Source, last_text
from coherence_eval.messages import Picture, Reply, Request

__all__ = [
    "Benchmark",
    "Call",
    "Hub",
    "Item",
    "Metric",
    "Outcome",
    "Picture",
    "Replies",
    "Reply",
    "Request",
    "Source",
    "last_text",
]
