"""What the harness costs as an API client, beside a bare one and Inspect AI."""

import json
import socket
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from statistics import median_low
from typing import Self

from scripts.benchmark import workloads
from scripts.benchmark.measuring import HARNESS, REPEATS, Cost, ideal_schedule, measure

HERE = Path(__file__).parent
_CONVERT = """
import pathlib, sys
from coherence_eval.config.options import ImagePolicy
from coherence_eval.data.images import encode
from coherence_eval.messages import Picture
for path in pathlib.Path(sys.argv[1]).iterdir():
    encode(Picture(str(path)), ImagePolicy(), for_api=True)
"""


class Bench:
    def __init__(self, source: Path, scratch: Path, items: int) -> None:
        self._source, self._scratch, self._items = source, scratch, items
        self._data = workloads.repeat(source, scratch / "client", items)
        with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
            self._url, descriptor = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
            self._server = subprocess.Popen(
                [sys.executable, HERE / "endpoint.py", str(descriptor)], pass_fds=[descriptor]
            )
        self._log: list[list[float]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.kill()

    def overhead(self, inspect: Path | None) -> Iterator[list[str]]:
        bare, ours = self._beside_bare("0")
        size = sum(request[2] for request in self._log) / self._items
        theirs = self._inspect(inspect) if inspect else None
        beside = f"; Inspect AI {theirs.cpu:.1f} s ({theirs.cpu / bare.cpu:.1f}x)" if theirs else ""
        name = f"CPU, {self._items:,} items of {size / 1e6:.2f} MB, 32 in flight"
        yield [name, f"{ours.cpu:.1f} s ({ours.cpu / bare.cpu:.1f}x)", f"bare client {bare.cpu:.1f} s{beside}"]
        converting = measure(sys.executable, "-c", _CONVERT, self._data / "images").cpu
        yield ["The image policy alone, on the same pictures", f"{converting:.1f} s ({converting / bare.cpu:.1f}x)", ""]
        least, streamed = (cost.cpu for cost in self._beside_bare("stream"))
        yield [
            "CPU on the same items, streamed",
            f"{streamed:.1f} s ({streamed / least:.1f}x)",
            f"bare client {least:.1f} s",
        ]
        beside = f"; Inspect AI {theirs.megabytes:.0f} MB" if theirs else ""
        yield ["Peak memory, not streamed", f"{ours.megabytes:.0f} MB", f"bare client {bare.megabytes:.0f} MB{beside}"]
        tenfold = self._ours("0", 32, workloads.repeat(self._source, self._scratch / "tenfold", 10 * self._items), 10)
        yield [
            "Peak memory, ten times the items",
            f"{tenfold.megabytes:.0f} MB ({tenfold.megabytes / ours.megabytes:.2f}x)",
            "",
        ]

    def under_load(self) -> Iterator[list[str]]:
        crowded = self._ours("3", 512)
        most = max(sum(start <= moment < start + 3 for start, *_ in self._log) for moment, *_ in self._log)
        yield [f"Peak memory, up to 512 in flight ({most} reached), 3 s replies", f"{crowded.megabytes:.0f} MB", ""]
        wall, ideal = self._ours("tail", 128).wall, ideal_schedule((delay for _, delay, _ in self._log), 128)
        yield [
            "Wall time, 128 in flight, long-tailed 5 s replies",
            f"{wall:.1f} s ({wall / ideal:.2f}x)",
            f"ideal schedule {ideal:.1f} s",
        ]

    def on_table(self, file: Path, rows: int) -> tuple[Cost, float]:
        """Also the time at which the first request arrived."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as output:
            flags = ("--benchmark", "choice", "--model", "api:m", "--output-dir", output)
            cost = measure(*HARNESS, "run", file, *flags, API_BASE=f"{self._url}/0.05/v1", API_KEY="none")
        return self._checked(cost, rows), self._log[0][0]

    def _beside_bare(self, delay: str) -> Iterator[Cost]:
        bare_client = (sys.executable, HERE / "bare_client.py", self._data, f"{self._url}/{delay}/v1", 32)
        pairs = [(self._checked(measure(*bare_client)), self._ours(delay, 32)) for _ in range(REPEATS)]
        return map(median_low, zip(*pairs, strict=True))

    def _ours(self, delay: str, concurrency: int, data: Path | None = None, times: int = 1) -> Cost:
        with tempfile.TemporaryDirectory(dir=self._scratch) as output:
            flags: tuple[object, ...] = ("--model", "api:m", "--concurrency", concurrency, "--output-dir", output)
            flags += ("--stream",) * (delay == "stream")
            cost = measure(
                *HARNESS, "run", data or self._data, *flags, API_BASE=f"{self._url}/{delay}/v1", API_KEY="none"
            )
        return self._checked(cost, times * self._items)

    def _inspect(self, program: Path) -> Cost:
        task = (program, "eval", (HERE / "inspect_task.py").relative_to(Path.cwd()), "-T", f"data={self._data}")
        cheapest = ("--no-log-images", "--display", "plain", "--no-log-realtime", "--log-dir", self._scratch / "logs")
        # Its generic provider counts no tokens itself, so it downloads no tokenizer.
        model = ("--model", "openai-api/bench/m", "--max-connections", 32)
        return self._checked(
            measure(*task, *cheapest, *model, BENCH_BASE_URL=f"{self._url}/0/v1", BENCH_API_KEY="none")
        )

    def _checked(self, cost: Cost, requests: int | None = None) -> Cost:
        with urllib.request.urlopen(f"{self._url}/log") as response:
            self._log = json.load(response)
        if len(self._log) != (requests := requests or self._items):
            raise SystemExit(f"the endpoint got {len(self._log)} requests, not {requests}")
        return cost


def start_up(inspect: Path | None) -> Iterator[list[str]]:
    def cpu(*command: object) -> str:
        return f"{median_low(measure(*command, '--help').cpu for _ in range(5)):.2f} s"

    yield ["`--help` CPU", cpu(*HARNESS), f"Inspect AI {cpu(inspect)}" if inspect else ""]
    yield ["`run --help` CPU", cpu(*HARNESS, "run"), f"Inspect AI's `eval` {cpu(inspect, 'eval')}" if inspect else ""]
