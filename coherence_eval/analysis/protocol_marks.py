"""Saying which protocol each run of a table followed."""

from collections.abc import Iterable
from string import ascii_lowercase

from coherence_eval.files import Json
from coherence_eval.store.protocol import OFFICIAL, Protocol
from coherence_eval.store.run import Run


class ProtocolMarks:
    """A letter for each protocol among the runs of a table. With only one protocol, a note is enough."""

    def __init__(self, runs: Iterable[Run]) -> None:
        protocols = sorted({run.protocol for run in runs}, key=lambda one: (one.name != OFFICIAL, str(one)))
        self._marks = {
            protocol: f"[{ascii_lowercase[index % 26] * (1 + index // 26)}]" for index, protocol in enumerate(protocols)
        }

    @property
    def mixed(self) -> bool:
        return len(self._marks) > 1

    @property
    def notes(self) -> list[str]:
        if not self.mixed:
            return list(map(protocol_note, self._marks))
        explained = (f"{mark} {protocol_note(protocol)}" for protocol, mark in self._marks.items())
        return ["The protocols differ, so scores with different marks are not comparable.", *explained]

    def of(self, *runs: Run) -> str:
        return " ".join(sorted({self._marks[run.protocol] for run in runs})) if self.mixed else ""

    def after(self, text: str, *runs: Run) -> str:
        return f"{text} {self.of(*runs)}" if self.mixed else text


def protocol_note(protocol: Protocol) -> str:
    return f"Protocol: {protocol}."


def protocol_fields(run: Run, prefix: str = "") -> Json:
    """As in summary.json."""
    return {f"{prefix}protocol": run.protocol.name, f"{prefix}departures": list(run.protocol.departures)}
