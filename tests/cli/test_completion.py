"""Completion scripts are installed into a temporary home, and asked in a real bash."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from coherence_eval.cli.main import COMMANDS


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    for name in ("ZSH", "ZSH_CUSTOM", "ZSH_VERSION", "BASH_VERSION", "FISH_VERSION", "SHELL", "BASH_ENV"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    home.mkdir()
    return home


def completions(script, *lines):
    """What bash offers at the end of each line."""
    asked = [f"source {shlex.quote(str(script))}", "complete=$(complete -p coherence-eval | awk '{print $(NF-1)}')"]
    for line in lines:
        words = ["coherence-eval", *line.split(" ")]
        asked.append(f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1} COMPREPLY=()")
        asked.append(f"COMP_LINE={shlex.quote(' '.join(words))}; COMP_POINT=${{#COMP_LINE}}")
        asked.append('$complete; echo "${COMPREPLY[@]}"')
    printed = subprocess.check_output(["bash", "--norc", "-c", "\n".join(asked)], text=True)
    return [set(line.split()) for line in printed.splitlines()]


def test_bash_completes_commands_flags_choices_and_files(cli, home):
    (home / ".bashrc").write_text("# mine\n")
    for _ in range(2):
        result = cli("--install-completion", "--shell", "bash")
    assert (result.code, Path(result.out.strip()).is_relative_to(home)) == (0, True)
    mine, _, loader = (home / ".bashrc").read_text().splitlines()
    assert mine == "# mine" and result.out.strip() in loader

    Path("mine.toml").touch()
    expected = {
        "s": {"suite", "score", "stats"},
        "--": {"--help", "--install-completion", "--version"},
        "run data --max-t": {"--max-tokens", "--max-total-tokens"},
        "run data --ablation ": {"text_only", "image_only", "both", "all"},
        "run data --config mi": {"mine.toml"},
        "export data --format ": {"trl", "verl", "sharegpt"},
        "figure ": {"errors", "pictures", "steps", "cost"},
    }
    assert dict(zip(expected, completions(home / ".bashrc", *expected), strict=True)) == expected


def test_every_flag_in_the_help_is_completed(cli, monkeypatch, home):
    monkeypatch.setenv("COLUMNS", "1000")
    assert cli("--install-completion", "--shell", "bash", "--output", "script").out == "script\n"
    assert not list(home.iterdir())
    for command, offered in zip(COMMANDS, completions("./script", *(f"{c} --" for c in COMMANDS)), strict=True):
        listed = re.findall(r"(?m)^│ [* ]*(?:[A-Z_]+ )?(--[\w-]+)(?: (--[\w-]+))?", cli(command, "--help").out)
        assert offered == {flag for flags in listed for flag in flags if flag}


@pytest.mark.parametrize(("shell", "folder"), [("zsh", ".zsh/completions"), ("fish", ".config/fish/completions")])
def test_the_shell_in_use_is_the_default(cli, monkeypatch, home, shell, folder):
    monkeypatch.setenv(f"{shell.upper()}_VERSION", "5")
    script = Path(cli("--install-completion").out.strip())
    assert script.parent == home / folder
    assert all(word in script.read_text() for word in (*COMMANDS, "judge-max-tokens", "sharegpt"))


def test_a_script_for_zsh_is_not_to_be_sourced(cli):
    advice = cli("--install-completion", "--shell", "zsh", "--output", "script").err
    function = re.search(r"(?m)^(\S+)\(\) {", Path("script").read_text())[1]
    assert f"on your fpath, under the name {function}." in advice


def test_an_unknown_shell_gets_one_line_and_changes_nothing(cli, monkeypatch, home):
    monkeypatch.setenv("PATH", "")  # Otherwise ps finds the shell that started the tests.
    for flags in ((), ("--shell", "csh")):
        result = cli("--install-completion", *flags)
        assert (result.code, result.err.count("\n"), "--shell" in result.err) == (2, 1, True)
    assert not list(home.iterdir())


def test_the_overview_lists_it(cli):
    assert "--install-completion [--shell bash|zsh|fish] [--output FILE]" in cli("--help").out
