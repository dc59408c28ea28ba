"""The memory that a full run through batches takes, against the tests' server of the three protocols."""

import sys
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE, Popen

from scripts.benchmark import workloads
from scripts.benchmark.measuring import HARNESS, measure

ITEMS = 6161
_SERVER = """
import sys
from tests.support.batches.server import BatchServer
server = BatchServer()
server.keep_bodies, server.respond = False, lambda seen: "Thinking. " * 400 + "[0, 1, 2]"
print(server.url, flush=True)
sys.stdin.read()
print(server.billed_count, len(server.batches), sum(batch.bytes for batch in server.batches.values()))
"""


def memory(source: Path, scratch: Path) -> Iterator[list[str]]:
    data = workloads.repeat(source, scratch / "batched", ITEMS)
    for runner, key in {"api": "API_KEY", "anthropic": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY"}.items():
        with Popen([sys.executable, "-c", _SERVER], stdin=PIPE, stdout=PIPE, text=True) as server:
            assert server.stdout
            flags = "--api-base", server.stdout.readline().strip(), "--output-dir", scratch / runner
            command = *HARNESS, "run", data, "--model", f"{runner}:m", *flags, "--batch", "--poll-seconds", 1
            cost = measure(*command, **{key: "none", "NO_PROXY": "127.0.0.1"})
            billed, batches, size = map(int, server.communicate()[0].split())
        if billed != ITEMS:
            raise SystemExit(f"the server billed {billed} calls, not {ITEMS}")
        sent = f"{ITEMS:,} items of {size / ITEMS / 1e6:.2f} MB in {batches} batches"
        yield [f"Peak memory, {runner}: {sent}", f"{cost.megabytes:.0f} MB", f"{size / 1e6:,.0f} MB sent"]
