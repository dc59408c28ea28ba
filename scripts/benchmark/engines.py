"""How full the harness keeps an engine: a simulated one, and vLLM itself."""

import asyncio
import math
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from coherence_eval import evaluate
from coherence_eval.config.options import ImagePolicy
from coherence_eval.data import images
from coherence_eval.messages import Reply, Request
from coherence_eval.runners.vllm import DEFAULT_SLOTS, in_flight_for
from scripts.benchmark.measuring import measure

MEAN_SECONDS, SIGMA, LONGEST_SECONDS = 12, 0.8, 72


class SimulatedEngine:
    """Slots that each take a log-normal time. Pictures are really read and decoded first, as for vLLM."""

    concurrency = in_flight_for(DEFAULT_SLOTS)

    def __init__(self) -> None:
        self._slots, self._random = asyncio.Semaphore(DEFAULT_SLOTS), random.Random(0)
        self.spans: list[tuple[float, float]] = []

    async def complete(self, request: Request) -> Reply:
        await asyncio.to_thread(lambda: [images.decode(picture, ImagePolicy()).size for picture in request.pictures])
        async with self._slots:
            seconds = min(self._random.lognormvariate(math.log(MEAN_SECONDS) - SIGMA**2 / 2, SIGMA), LONGEST_SECONDS)
            self.spans.append((time.monotonic(), seconds))
            await asyncio.sleep(seconds)
        return Reply("[0]")

    async def close(self) -> None:
        pass


def busy_share(spans: list[tuple[float, float]]) -> float:
    """From the first request's start to the last one's: while work remains."""
    first, last = spans[0][0], spans[-1][0]
    return sum(min(seconds, last - start) for start, seconds in spans) / (DEFAULT_SLOTS * (last - first))


def in_batches(durations: list[float]) -> list[tuple[float, float]]:
    spans, now = [], 0.0
    for start in range(0, len(durations), DEFAULT_SLOTS):
        batch = durations[start : start + DEFAULT_SLOTS]
        spans += [(now, seconds) for seconds in batch]
        now += max(batch)
    return spans


def simulated(data: Path, output: Path) -> Iterator[list[str]]:
    engine = SimulatedEngine()
    with patch("coherence_eval.engine.phase.open_runner", return_value=engine):
        evaluate(data, "baseline:identity", output_dir=output)
    batched = busy_share(in_batches([seconds for _, seconds in engine.spans]))
    name = f"Simulated engine, {len(engine.spans):,} items: slots busy while work remains"
    yield [name, f"{busy_share(engine.spans):.1%}", f"a batch at a time {batched:.1%}"]


def real(data: Path, output: Path) -> Iterator[list[str]]:
    command = [sys.executable, "-m", "coherence_eval", "run", "--model", "vllm:HuggingFaceTB/SmolVLM-256M-Instruct"]
    command += ["--max-tokens", "16", "--engine-options", '{"enforce_eager": true, "dtype": "float32"}']
    command += ["--processor-options", '{"do_image_splitting": false}', "--output-dir"]
    apart = sum(measure(*command, output / "apart", file).wall for file in sorted(data.glob("jsonl/*.jsonl")))
    once = measure(*command, output / "once", data).wall
    yield [
        "Real vLLM, four domains: wall time",
        f"{once:.0f} s",
        f"a load per domain {apart:.0f} s ({apart / once:.1f}x)",
    ]
