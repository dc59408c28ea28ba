"""A command that takes a while says what it is doing, on stderr, and a quick one does not."""

from itertools import count

import pytest
import tqdm.std

COMMANDS = {
    "stats results": "reading results",
    "compare results": "comparing",
    "report results": "coherence: ",
    "errors results": "reading baseline-random",
    "score results/baseline-random": "scoring cooking",
    "check data": "decoding",
    "run data --model baseline:random": "planning cooking",
    "export data --format trl --output rows": "reading cooking",
}


@pytest.mark.parametrize(("command", "bar"), COMMANDS.items())
def test_a_bar_appears_only_after_some_seconds(cli, data, monkeypatch, command, bar):
    for name in ("random", "identity"):
        cli("run", data, "--model", f"baseline:{name}")
    monkeypatch.setattr(tqdm.std, "time", lambda: 0)
    quick = cli(*command.split())
    monkeypatch.setattr(tqdm.std, "time", count(step=20).__next__)
    slow = cli(*command.split())
    assert (quick.code, "%|" in quick.err) == (0, False)
    assert (slow.out, f"\r{bar}" in slow.err) == (quick.out, True)
