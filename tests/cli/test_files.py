"""Outputs, folders and disks that are not the plain kind."""

import json
import os
import resource
import stat
from pathlib import Path

import pytest

from tests.support.data import make_dataset
from tests.support.processes import finished, spawn


@pytest.mark.parametrize("format", ["csv", "png"])
@pytest.mark.parametrize("exists", [True, False])
def test_an_output_that_is_a_link_is_written_through(cli, run, format, exists):
    run()
    Path("paper").mkdir()
    if exists:
        Path("paper/table").write_text("old")
    Path("link").symlink_to("paper/table")
    for output in ("link", "plain"):
        assert cli("stats", "results", "--format", format, "--output", output).code == 0
    assert (Path("link").is_symlink(), Path("paper/table").read_bytes()) == (True, Path("plain").read_bytes())


def test_an_output_that_is_a_pipe_or_stdout_is_written_to(cli, run):
    run()
    arguments = ("stats", "results", "--format", "csv")
    expected = cli(*arguments).out
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), newline="") as pipe:
        assert cli(*arguments, "--output", "pipe").code == 0
        assert (pipe.read(), stat.S_ISFIFO(os.stat("pipe").st_mode)) == (expected, True)
    Path("stdout").symlink_to("/dev/stdout")
    assert finished(spawn(*arguments, "--output", "stdout"))[:2] == (0, expected)


def test_a_result_file_that_is_a_link_stays_one(run, server):
    run()
    file = Path("results/m/cooking_api_eval.jsonl")
    file.symlink_to(target := file.rename("elsewhere").absolute())
    target.write_bytes(target.read_bytes()[:-50])
    assert (run().code, len(server.seen), file.is_symlink(), target.read_text().count("\n")) == (0, 4, True, 3)


@pytest.mark.parametrize("name", ["./ckpt-100", "../runs/ckpt", ".hidden"])
def test_a_models_folder_is_never_hidden(cli, data, oracle, name):
    cli("run", data, "--model", f"api:{name}")
    (folder,) = Path("results").iterdir()
    assert not folder.name.startswith(".")
    assert json.loads(cli("stats", "results", "--format", "json").out)[-1]["model"] == folder.name


@pytest.mark.parametrize("command", [("check",), ("run", "--model", "baseline:random")])
def test_a_full_temporary_folder_gets_one_line_that_names_tmpdir(tmp_path, command):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    code, _, err = finished(spawn(*command, make_dataset(tmp_path / "d"), preexec_fn=limit))
    assert (code, err.count("\n"), "TMPDIR" in err) == (2, 1, True), err


def test_an_output_folder_may_be_a_link_to_one_that_is_not_there_yet(cli, run):
    for name in ("results", "report"):
        Path(name).symlink_to(f"scratch/{name}")
    assert run().code == cli("report", "results", "--output", "report").code == 0
    assert Path("scratch/results/m/summary.json").is_file() and Path("scratch/report/index.html").is_file()


def test_a_name_that_the_locale_cannot_spell_gets_one_line(data):
    Path("run.toml").write_text('tag = "café"', encoding="utf-8")
    narrow = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    code, _, err = finished(spawn("run", data, "--model", "baseline:random", "--config", "run.toml", env=narrow))
    assert (code, err.count("\n"), "PYTHONUTF8=1" in err) == (2, 1, True), err
