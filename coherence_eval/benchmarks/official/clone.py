"""The user's clone of a benchmark's repository."""

import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from coherence_eval.benchmarks.official.definitions import Definitions, read_definitions
from coherence_eval.config.official import Official, Prescribed
from coherence_eval.files import Json, digest, read_text
from coherence_eval.problems import UsageError, one_line


@dataclass(frozen=True)
class Repository:
    name: str
    commit: str
    """The one whose code was run beside ours."""
    wordings: tuple[str, ...]
    """The fingerprint of each prompt at that commit."""


class Clone:
    def __init__(self, folder: Path, repository: Repository, flag: str = "--official (or OFFICIAL)") -> None:
        self.folder, self._repository, self._flag = folder.expanduser(), repository, flag
        self._other_wordings: list[str] = []

    @cached_property
    def commit(self) -> str | None:
        # Without a .git of its own, git would answer for a repository further up.
        with suppress(OSError, subprocess.SubprocessError):
            command = ["git", "--git-dir", str(self.folder / ".git"), "rev-parse", "HEAD"]
            return subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout.strip()
        return None

    def read(self, file: str, *names: str) -> Definitions:
        path = self._existing(file)
        with self.running(file):
            return read_definitions(path, names)

    def read_yaml(self, file: str) -> Any:
        import yaml  # slow to import

        path = self._existing(file)
        with self.running(file):
            return yaml.safe_load(read_text(path))

    @contextmanager
    def running(self, file: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            reason = one_line(error if type(error) is LookupError else repr(error), 200)
            raise UsageError(
                f"cannot take the wording from {self.folder / file}: {reason}. {self._remedy(file)}"
            ) from None

    def fingerprint(self, *samples: object) -> str:
        """Of a prompt, from what it makes of fixed inputs: an edit that leaves the words alone does not change it."""
        found = digest(samples)[:12]
        if found not in self._repository.wordings:
            self._other_wordings.append(found)
        return found

    def official(
        self, answering: Prescribed | None = None, judging: Prescribed | None = None, departures: Json | None = None
    ) -> Official:
        """Once every prompt has given its fingerprint."""
        changed = {f"another wording ({digest(self._other_wordings)[:6]})": True} if self._other_wordings else {}
        return Official(answering, judging, self.commit, self._notes(), changed | (departures or {}))

    def _existing(self, file: str) -> Path:
        path, name = self.folder / file, self._repository.name
        if not path.is_file():
            raise UsageError(f"{path} is missing: {self._flag} takes a clone of {name}. {self._remedy(file)}")
        return path

    def _notes(self) -> list[str]:
        if self._is_at_known_commit and not self._other_wordings:
            return []
        where = f"is at commit {self.commit[:7]}" if self.commit else "is at an unknown commit"
        wording = "differs, and tables will say so" if self._other_wordings else "is the same"
        checked = f"We checked {self._repository.name} at {self._repository.commit}"
        return [f"Note: {self.folder} {where}. {checked}; your clone's wording {wording}."]

    @property
    def _is_at_known_commit(self) -> bool:
        return (self.commit or "").startswith(self._repository.commit)

    def _checkout(self, folder: object) -> str:
        return f"git -C {shlex.quote(str(folder))} checkout {self._repository.commit}"

    def _remedy(self, file: str) -> str:
        if self._is_at_known_commit:
            return f"To undo your changes to it, run: {self._checkout(self.folder)} -- {file}"
        name = self._repository.name
        fresh = name.partition("/")[2] if self.folder.exists() else str(self.folder)
        cloning = f"git clone https://github.com/{name} {shlex.quote(fresh)} && {self._checkout(fresh)}"
        if not self.commit:
            return f"Run: {cloning}"
        return f"Run: {self._checkout(self.folder)} (or, if that is another repository: {cloning})"
