"""A finished run's proof that running it again would change nothing. It is a cache, and may be deleted.

The file is one line of JSON, followed by the paths of all the data files and pictures that the run read.
"""

import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

import msgspec
import xxhash

from coherence_eval.config.options import Engine
from coherence_eval.console import progress
from coherence_eval.data.file_states import FileStates, digest_of
from coherence_eval.engine.evaluation import Evaluation
from coherence_eval.engine.neighbour import neighbours_of
from coherence_eval.engine.stage import Stage
from coherence_eval.files import Json, digest, json_line, write_atomically, write_json
from coherence_eval.problems import UsageError
from coherence_eval.store.batch_ledger import ledger_path
from coherence_eval.store.dialect import Dialect
from coherence_eval.store.discovery import group_runs
from coherence_eval.store.manifest import library_versions, manifest_path, result_files_in
from coherence_eval.store.reply_log import replies_path
from coherence_eval.store.result_file import read_result_file, summary_path

FEWEST_ITEMS = 1_000
"""A smaller run is checked in full within a second or two."""


class _Header(msgspec.Struct):
    command: str
    inputs: int
    folders: list[str]
    outputs: str
    runs: list[list[str]]
    summaries: list[Json]
    file_summaries: dict[str, Json]
    """As a resume writes them."""


class Receipt:
    def __init__(self, result_file: Path, command: Iterable[object], inputs: Iterable[Path], dialect: Dialect) -> None:
        """`command` is all that the run depends on besides files, and `inputs` are the files other than pictures."""
        self._path, self._dialect = result_file.with_name(f".{result_file.name}.receipt"), dialect
        self._command = digest(list(map(repr, command)), _code(), sys.version, library_versions())
        self.inputs = FileStates()
        self._watch(inputs)

    def redeem(self) -> Evaluation | None:
        """The stored run, if neither the command, nor our code, nor any file that it read or wrote has changed."""
        try:
            line, _, listing = self._path.read_bytes().partition(b"\n")
            header = msgspec.convert(json.loads(line), _Header)
            if (header.command, header.outputs) != (self._command, _outputs(list(map(Path, header.folders)))):
                return None
        except (OSError, ValueError, msgspec.ValidationError):
            return None
        if header.inputs != digest_of(progress(listing.split(b"\0")[:-1], "checking", "file")):
            return None
        for path, summary in header.file_summaries.items():
            with suppress(OSError):
                write_json(Path(path), summary)
        files = ([read_result_file(Path(path), self._dialect) for path in paths] for paths in header.runs)
        return Evaluation([run for own in files for run in group_runs(own)], header.summaries)

    def issue(self, evaluation: Evaluation, stages: Sequence[Stage], engine: Engine) -> None:
        """To be called while the result files are still locked."""
        is_settled = all(stage.settled >= stage.manifest.selected.keys() for stage in stages)
        is_large = sum(len(run.rows) for run in evaluation.runs) >= FEWEST_ITEMS
        if not (is_large and is_settled and evaluation.complete and not evaluation.stopped and self.inputs.is_reliable):
            return
        with suppress(OSError, ValueError, UsageError):
            folders = sorted({stage.path.parent for stage in stages})
            # Whether another domain's results are kept, moved or refused depends on its data file.
            self._watch(Path(one.manifest.data or "") for one in neighbours_of(stages))
            summaries = {str(summary_path(stage.path)): _as_resumed(stage, engine) for stage in stages}
            runs = [[str(file.path) for file in run.files] for run in evaluation.runs]
            states = self._command, self.inputs.digest, list(map(str, folders)), _outputs(folders)
            header = _Header(*states, runs, evaluation.summaries, summaries)
            write_atomically(self._path, chain([json_line(msgspec.structs.asdict(header))], self.inputs.listing()))

    def _watch(self, paths: Iterable[Path]) -> None:
        for path in paths:
            with suppress(OSError):
                self.inputs.stat(str(path))


def _as_resumed(stage: Stage, engine: Engine) -> Json:
    summary: Json = json.loads(summary_path(stage.path).read_bytes())
    return summary | stage.journal.dialect.summary_fields(stage.path, stage.manifest.runner, summary, True, engine)


def _outputs(folders: Sequence[Path]) -> str:
    """Every resume rewrites the manifests and the summary, also one of another domain, so those count by content."""
    results = [path for folder in folders for path in result_files_in(folder)]
    appended = [path for result in results for path in (result, replies_path(result), ledger_path(result))]
    rewritten = [*map(manifest_path, results), *(folder / "summary.json" for folder in folders)]
    contents = [path.is_file() and xxhash.xxh3_128_hexdigest(path.read_bytes()) for path in rewritten]
    return digest(results, digest_of(appended), contents)


@cache
def _code() -> int:
    """A fix to a parser or a metric must reach the stored replies, even under the same version number."""
    package = Path(__file__).parents[1]
    return digest_of(sorted(path for kind in ("*.py", "*.jinja") for path in package.rglob(kind)))
