"""The docs' commands run as written, in page order, on small data and against servers on loopback.

A new plain command needs no change here. One that reads a new kind of file needs a row in `inputs.py`.
"""

import argparse
import os
import re
import runpy
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import pytest

from coherence_eval.cli import main
from tests.conftest import KEY
from tests.docs.inputs import BENCHMARKS, make_benchmark, provide
from tests.docs.pages import PAGES, commands, name_of
from tests.support.data import ROOT

LEFT_OUT = {
    r"(pip|python3? -m venv|git clone|source) ": "installs or fetches software",
    r"bash scripts/(quickstart|test)\.sh": "installs packages, and runs a model or these very tests",
    r"bash scripts/run_\w+\.sh": "starts a process, which the network guard could not see",
    r"python -m scripts\.benchmark": "measures for minutes",
    r"python examples/train_with_trl\.py": "needs torch",
    r"(vllm|ollama) serve": "needs a GPU engine",
    r"(sbatch|srun|ray start|until python|sleep) ": "needs a cluster",
    r"pdflatex ": "needs TeX",
}
ONLY_PARSED = {
    r"vllm\b": "needs a GPU engine",
    r"\b(transformers|diffusers):|^coherence_eval demo": "needs torch",
    r"--tracker\b": "starts a process, which the network guard could not see",
}
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)


class Parsed(BaseException):
    """Ends an entry point once argparse has accepted its arguments."""


class Reader:
    """Types a page's commands into one shell."""

    def __init__(self, provider, hub, capsys):
        self.provider, self.hub, self.capsys, self.counts = provider, hub, capsys, Counter()

    def follow(self, page):
        with patch.dict(os.environ):
            for words in commands(page):
                self.counts[self._enter(words, page)] += 1
        return self.counts

    def _enter(self, words, page):
        words = [os.path.expanduser(os.path.expandvars(word)) for word in words]
        words = words[words[0] in ("do", "exec", "export") :]
        if words[:1] == ["for"]:
            words = [f"{words[1]}={words[3]}"]
        variables = {}
        while words and (assignment := _ASSIGNMENT.fullmatch(words[0])):
            is_secret = assignment[1].endswith(("_KEY", "_TOKEN"))
            variables[assignment[1]] = KEY if is_secret else self._on_loopback(assignment[2])
            words = words[1:]
        if words in ([], ["done"]):
            os.environ.update(variables)
            return "shell"
        if any(re.match(pattern, " ".join(words)) for pattern in LEFT_OUT):
            for file in (word for word in words if word.startswith(("scripts/", "examples/", "tests/"))):
                assert (ROOT / file).exists(), f"the repository has no {file}"
            return "left out"
        if words[0].startswith("--"):
            self._call("coherence_eval", ["run", "datasets", "--model", "api:NAME", *words], only_parse=True)
            return "parsed"
        module, *arguments = ["coherence_eval", *words[1:]] if words[0] == "coherence-eval" else words[2:] or [""]
        is_ours = words[0] == "coherence-eval" or (
            words[:2] == ["python", "-m"] and module.startswith("coherence_eval")
        )
        assert is_ours, f"`{' '.join(words)}` is an unknown kind of command: add it to LEFT_OUT, with the reason"
        if any(re.search(pattern, " ".join([module, *arguments])) for pattern in ONLY_PARSED):
            self._call(module, arguments, only_parse=True)
            return "parsed"
        with patch.dict(os.environ, variables):
            self._run(module, arguments, page)
        return "run"

    def _on_loopback(self, text):
        return re.sub(r"https?://[^\s\"']+", self.provider.url, text)

    def _run(self, module, arguments, page):
        # A reader puts a different model for NAME at each provider.
        arguments = [re.sub(r"^(anthropic|gemini):NAME$", r"\1:\1-model", self._on_loopback(a)) for a in arguments]
        if "--batch" in arguments and "--poll-seconds" not in arguments:
            arguments += ["--poll-seconds", "0.01"]
        if arguments[:1] == ["download"]:
            self._publish(next((name for name in BENCHMARKS if name in arguments), "coherence"))
        provide(arguments, page)
        for suite in (Path(word) for word in arguments if word.endswith(".toml")):
            suite.write_text(self._on_loopback(suite.read_text()))
            os.environ.update(dict.fromkeys(re.findall(r'key_env = "(\w+)"', suite.read_text()), KEY))
            os.environ.update(JUDGE_API_BASE=self.provider.url, JUDGE_API_KEY=KEY)
        self._call(module, arguments)
        self.provider.finish()

    def _publish(self, benchmark):
        folder = Path.home() / "published" / benchmark
        files = [path for path in make_benchmark(benchmark, folder).rglob("*") if path.is_file()]
        self.hub.files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    def _call(self, module, arguments, only_parse=False):
        self.capsys.readouterr()
        with (
            patch.object(sys, "argv", [module, *arguments]),
            patch.object(signal, "signal"),
            pytest.MonkeyPatch.context() as patches,
        ):
            if only_parse:
                _stop_after_parsing(patches)
            try:
                runpy.run_module(module, run_name="__main__")
            except SystemExit as ending:
                code = ending.code
            except Parsed:
                code = 0
        waiting = "--no-wait" in arguments and not all(batch.ended for batch in self.provider.batches.values())
        said = self.capsys.readouterr()
        assert code == int(waiting and not only_parse), f"{module} {' '.join(arguments)}\n{said.out}{said.err}"


def _stop_after_parsing(patches):
    def then_stop(parse):
        def stopping(*arguments):
            parse(*arguments)
            raise Parsed

        return stopping

    patches.setattr(main, "parse", then_stop(main.parse))
    patches.setattr(argparse.ArgumentParser, "parse_args", then_stop(argparse.ArgumentParser.parse_args))


@pytest.fixture
def follow(provider, hub, home, refused, capsys):
    return Reader(provider, hub, capsys).follow


def page_of(*lines):
    (page := Path("page.md").resolve()).write_text("\n".join(["```bash", *lines, "```"]))
    return page


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=name_of)
def test_a_pages_commands_work(follow, refused, page):
    print(dict(follow(page)))
    assert refused == []


def test_hosted_addresses_and_keys_become_ours(follow, provider, other_server):
    counts = follow(
        page_of(
            f"export API_BASE={other_server.url} API_KEY=...",
            f"pip install . && coherence-eval run datasets --model api:a \\\n --api-base {other_server.url} # why",
            "python -m coherence_eval.main_experiment.evaluate_arrangement_api --benchmark_file datasets \\",
            "  --output_dir published --api_model b",
            "for size in 2 4; do coherence-eval run datasets --model vllm:c --replicas $size; done",
        )
    )
    assert counts == {"run": 2, "parsed": 1, "left out": 1, "shell": 3}
    asked = {(seen.body["model"], seen.headers["Authorization"]) for seen in provider.seen}
    assert (asked, other_server.seen) == ({("a", f"Bearer {KEY}"), ("b", f"Bearer {KEY}")}, [])


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("coherence-eval check datasets --benchmark absent", "unknown benchmark"),
        ("coherence-eval run datasets --model vllm:m --gpus 2", "--gpus"),
        ("python -m coherence_eval.main_experiment.evaluate_arrangement_vllm", "required"),
        ("bash scripts/run_nothing.sh", "has no scripts"),
        ("make docs", "unknown kind of command"),
    ],
)
def test_a_wrong_command_fails(follow, line, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow(page_of(line))


def test_no_other_server_or_process_can_be_reached(follow, refused, other_server, monkeypatch):
    monkeypatch.setenv("API_BASE", other_server.url)
    for attempt in (
        lambda: follow(page_of("coherence-eval run datasets --model api:m --limit 1")),
        lambda: socket.getaddrinfo(*other_server.server_address),
        lambda: subprocess.run([sys.executable, "-V"]),
    ):
        refused.clear()
        with pytest.raises((pytest.fail.Exception, BaseExceptionGroup)):
            attempt()
        assert refused
    assert other_server.seen == []
