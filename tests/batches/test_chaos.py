"""600 items through batches, with ten kills and every fault at once."""

import random
import threading
import zlib
from collections import Counter
from pathlib import Path

import pytest

from tests.support.batch_runs import bodies, timeless
from tests.support.batches.server import DROP, TORN, After
from tests.support.data import DOMAINS, item_of, make_dataset, read_json
from tests.support.processes import finished, spawn
from tests.support.server import error

KILLS = 10


class Chaos:
    def __init__(self, server, runner):
        self.dice, self.process, self.asked, self.struck = random.Random(runner), None, Counter(), Counter()
        sending = "list" if runner == "anthropic" else "upload"
        # A command is killed just after the provider has carried out the nth such operation, or some moments later.
        self.kills = [("create", 1, 0), (sending, 2, 0), ("results", 2, 0), ("create", 2, 0), ("get", 3, 0)]
        self.kills += [("results", 1, seconds) for seconds in (0.003, 0.01, 0.02, 0.04)]
        self.kills += [("create", 1, 0.005) if runner == "anthropic" else ("delete", 1, 0)]
        self.endings = ["expired", "partial", "late_files"] * 2
        self.lost_creates = [After(DROP), DROP, After(error(502, "Bad gateway"))]
        server.fault, server.outcome, server.queue_rows, server.polls_until_done = self.fault, self.outcome, 100, 2

    def start(self, *arguments):
        self.asked.clear()
        self.kill = self.kills.pop(0) if self.kills else None
        self.process = spawn(*arguments)
        return finished(self.process, timeout=240)

    def fault(self, operation):
        self.asked[operation] += 1
        if self.kill and self.kill[:2] == (operation, self.asked[operation]):
            if not self.kill[2]:
                return After(DROP, then=self.process.kill)
            threading.Timer(self.kill[2], self.process.kill).start()
            return None
        if operation == "create" and self.lost_creates and self.dice.random() < 0.5:
            return self.lost_creates.pop()
        if operation in ("get", "results", "list") and self.dice.random() < 0.1:
            self.struck[operation] += 1
            return TORN if operation == "results" else self.dice.choice([DROP, error(503, "Down")])
        return None

    def outcome(self, batch):
        return self.endings.pop() if self.endings and self.dice.random() < 0.6 else "completed"


@pytest.mark.parametrize("runner", ["api", "anthropic", "gemini"])
@pytest.mark.slow
def test_the_records_are_a_live_runs_and_each_call_is_billed_once(server, cli, tmp_path, runner):
    data = make_dataset(tmp_path / "many", items=150, domains=DOMAINS, pictures=2)
    tries, answers = Counter(), Counter()

    def respond(seen):
        item = item_of(seen)
        luck = zlib.crc32(item.encode()) % 20
        tries[item] += 1
        if luck == 0 and tries[item] == 1:
            return error(500, "Oops")
        answers[item] += 1
        return "I cannot tell." if luck == 1 and answers[item] == 1 else str([luck % 2, 1 - luck % 2])

    server.respond = respond
    command = "run", data, "--model", f"{runner}:m", "--reasks", 1, "--input-price", 1e4, "--output-price", 1e5
    assert cli(*command, "--tag", "live").code == 0
    asked_live = bodies(server.billed)
    tries.clear(), answers.clear(), server.billed.clear(), server.seen.clear()

    chaos = Chaos(server, runner)
    flags = "--batch", "--poll-seconds", 0.01, "--batch-tokens", 80_000
    endings = [chaos.start(*command, *flags) for _ in range(KILLS + 1)]
    assert [code for code, _, _ in endings] == [-9] * KILLS + [0], endings[-1][2]

    assert bodies(server.billed) == asked_live and len(server.billed) > 600
    assert timeless("results/m") == timeless("results/live")
    assert read_json("results/m/summary.json")["cost"] == len(server.billed) + 1
    assert not server.uploads
    assert not (chaos.endings or chaos.lost_creates) and chaos.struck
    assert read_json(next(Path("results/m").glob("*.batches")))["queue_tokens"] is not None, "the queue never filled"
