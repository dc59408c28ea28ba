"""One model on one benchmark entry: what a single `run` command would do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from coherence_eval.config.model import Model
from coherence_eval.config.options import Options
from coherence_eval.config.roles import answering_model, illustrator_model, judge_model
from coherence_eval.engine.evaluation import Evaluation, is_done
from coherence_eval.engine.layout import Layout, standard_layout
from coherence_eval.engine.plan import Reasking
from coherence_eval.suite.models import Member


@dataclass(eq=False)
class Cell:
    member: Member
    heading: str
    """Names its benchmark entry."""
    data: Path
    output_dir: Path
    options: Options
    reasking: Reasking
    folders: dict[str, Path] = field(default_factory=dict)
    """Of each variant's answers. Empty until a rehearsal, and where its options are too unsound to tell."""
    problem: str | None = None
    """Why it cannot run, or failed."""
    evaluation: Evaluation | None = field(default=None, repr=False)
    """As of its latest turn."""

    @property
    def name(self) -> str:
        return f"{self.member.tag} on {self.heading}"

    @property
    def layout(self) -> Layout:
        return standard_layout(self.output_dir, self.member.tag)

    @property
    def folder(self) -> Path:
        return self.output_dir / self.member.tag

    @cached_property
    def models(self) -> list[Model]:
        """In the order of their turns."""
        later = illustrator_model(self.options), judge_model(self.options)
        return [answering_model(self.options, self.member.spec), *filter(None, later)]

    @property
    def is_done(self) -> bool:
        return self.problem is None and self.evaluation is not None and is_done(self.evaluation)

    @property
    def outcome(self) -> str:
        if self.problem or not self.evaluation:
            return f"error: {self.problem}" if self.problem else "not finished: run the same command again"
        if self.evaluation.stopped:
            return f"stopped: {self.evaluation.stopped}"
        problems = dict.fromkeys(problem for summary in self.evaluation.summaries for problem in summary["problems"])
        return "complete" if self.is_done else f"incomplete: {' '.join(problems)}"


def joint_evaluation(cells: Iterable[Cell]) -> Evaluation:
    """With each run once, since two entries may share one."""
    found = {
        run.files[0].path: (run, summary)
        for cell in cells
        if cell.evaluation
        for run, summary in zip(cell.evaluation.runs, cell.evaluation.summaries, strict=True)
    }
    return Evaluation([run for run, _ in found.values()], [summary for _, summary in found.values()])
