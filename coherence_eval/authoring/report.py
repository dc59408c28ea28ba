"""What became of each document, and what was left out of it."""

from collections import Counter
from dataclasses import dataclass, field

from coherence_eval.authoring.pictures import Unusable
from coherence_eval.problems import one_line, several

_MAX_LISTED = 20


@dataclass(frozen=True)
class Omission:
    source: str
    reason: str
    detail: str


@dataclass
class DocumentReport:
    document: str
    domain: str
    items: list[str] = field(default_factory=list)
    pictures: int = 0
    left_out: Omission | None = None
    pictures_left_out: list[Omission] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, problem: Unusable) -> None:
        self.left_out = Omission(self.document, problem.reason, problem.detail)

    def leave_out_picture(self, source: str, problem: Unusable) -> None:
        self.pictures_left_out.append(Omission(one_line(source, 200), problem.reason, problem.detail))


def summary(reports: list[DocumentReport]) -> str:
    built = [report for report in reports if report.items]
    lines = [f"Built {_totals(built)} from {len(built)} of {several(len(reports), 'document')}"]
    for domain in sorted({report.domain for report in built}):
        lines.append(f"  {domain}: {_totals([report for report in built if report.domain == domain])}")
    documents = [
        f"{omission.source}: {omission.reason}" + (f" ({omission.detail})" if omission.detail else "")
        for report in reports
        if (omission := report.left_out)
    ]
    reasons = Counter(omission.reason for report in reports for omission in report.pictures_left_out)
    lines += _section("Documents left out", documents)
    lines += _section("Pictures left out", [f"{reason}: {count}" for reason, count in reasons.most_common()])
    lines += _section("Notes", [f"{report.document}: {note}" for report in reports for note in report.notes])
    return "\n".join(lines)


def _section(heading: str, entries: list[str]) -> list[str]:
    more = [f"and {len(entries) - _MAX_LISTED:,} more"] if len(entries) > _MAX_LISTED else []
    return ["", f"{heading}:", *(f"  {entry}" for entry in entries[:_MAX_LISTED] + more)] if entries else []


def _totals(reports: list[DocumentReport]) -> str:
    items, pictures = sum(len(report.items) for report in reports), sum(report.pictures for report in reports)
    return f"{several(items, 'item')} with {several(pictures, 'picture')}"
