"""Fetching a benchmark from the Hugging Face Hub, and making sure that all of it arrived."""

import errno
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, errors, get_token, hf_hub_download
from huggingface_hub.hf_api import RepoFile

from coherence_eval.benchmarks.base import Benchmark, Hub
from coherence_eval.benchmarks.registry import benchmark_class, open_benchmarks
from coherence_eval.benchmarks.table_benchmark import TableBenchmark
from coherence_eval.console import say
from coherence_eval.data.archives import ARCHIVES, unpack
from coherence_eval.data.dataset import data_files
from coherence_eval.files import Json, absolute
from coherence_eval.problems import DataError, RunStopped, UsageError, one_line

_ANONYMOUS_FILES = 3_000
_ANONYMOUS_LIMIT = f"without a token the Hub allows {_ANONYMOUS_FILES:,} files in five minutes"


def download_benchmark(name: str, datasets: Path, revision: str | None = None, part: Json | None = None) -> Path:
    """COHERENCE goes straight into `datasets`, where the published scripts expect it; others into a subfolder.

    `part` has the options of a run, such as its split. Only the files that such a run reads are then fetched.
    """
    kind = benchmark_class(name)
    benchmark = open_benchmarks(name, part or {})[0] if part or issubclass(kind, TableBenchmark) else kind
    if (hub := benchmark.hub) is None:
        raise UsageError(f"{benchmark.name} names no Hub repository: fetch its data yourself")
    folder = datasets if benchmark.at_top_level else datasets / benchmark.name
    skipped = ["README.md", ".gitattributes"] if folder == datasets else []
    try:
        names, missing = _fetch(hub, revision, absolute(folder), skipped, benchmark.data_files[0] if part else None)
    except Exception as error:
        raise _explained(error, hub, revision) from error
    if missing:
        raise RunStopped(
            f"{len(missing):,} of the {len(names):,} files of {hub.repository} did not arrive, such as {missing[0]}: "
            f"run again to resume, and set HF_TOKEN if you have not ({_ANONYMOUS_LIMIT})"
        )
    files = [absolute(folder) / name for name in names]
    files += [member for file in files if file.name.endswith(ARCHIVES) for member in unpack(file)]
    if not _holds_data(benchmark, folder, files):
        raise UsageError(
            f"{hub.repository} gave no data file that a run on {folder} would read "
            f"({', '.join(benchmark.data_files)}): try another --revision, with an empty folder as --output"
        )
    return folder


def _fetch(
    hub: Hub, revision: str | None, folder: Path, skipped: list[str], only: str | None
) -> tuple[list[str], list[str]]:
    """The repository's files, and those of them that are not in the folder as they are on the Hub.

    Whenever the Hub fails it, the client warns and returns what is on disk. So its returning proves nothing.
    """
    api = HfApi()
    info = api.repo_info(hub.repository, repo_type=hub.kind, revision=revision)
    where: dict[str, Any] = {"repo_id": hub.repository, "repo_type": hub.kind, "revision": info.sha}
    sizes = {file.rfilename: file.size for file in getattr(info, "siblings", None) or ()}
    sizes |= {one.path: one.size for one in api.list_repo_tree(**where, recursive=True) if isinstance(one, RepoFile)}
    names = [name for name in sizes if name not in skipped and fnmatchcase(name, only or "*")]
    if len(names) > _ANONYMOUS_FILES and not get_token():
        say(f"{hub.repository} has {len(names):,} files, and {_ANONYMOUS_LIMIT}: set HF_TOKEN to get them sooner.")
    # Where there is no flock, the client waits for ever on what a download killed on another node left.
    if locks := sorted(folder.glob(".cache/huggingface/**/*.lock.soft")):
        say("If this waits and no other download is running, delete these lock files:", *locks)
    api.snapshot_download(**where, local_dir=folder, allow_patterns=only, ignore_patterns=skipped or None)
    fetch_file = partial(hf_hub_download, **where, local_dir=folder)

    def arrived(name: str) -> bool:
        if not (file := folder / name).is_file():
            return False
        size: int | None = sizes[name]
        if size not in (None, file.stat().st_size):
            fetch_file(filename=name, force_download=True)
            return size == file.stat().st_size
        # The client's own record tells a file of this commit from an older one, and needs no request if it is.
        record = fetch_file(filename=name, dry_run=True)
        return getattr(record, "commit_hash", None) == info.sha and not getattr(record, "will_download", True)

    return names, [name for name in names if not arrived(name)]


def _holds_data(benchmark: Benchmark[Any] | type[Benchmark[Any]], folder: Path, fetched: list[Path]) -> bool:
    """Data that was in the folder before does not count."""
    with suppress(DataError):
        return not set(data_files(benchmark, folder)).isdisjoint(fetched)
    return False


def _explained(error: Exception, hub: Hub, revision: str | None) -> Exception:
    for cause in _causes(error):
        status = cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else None
        if isinstance(cause, errors.OfflineModeIsEnabled):
            return UsageError(f"cannot download {hub.repository} in offline mode: unset HF_HUB_OFFLINE")
        if isinstance(cause, errors.RevisionNotFoundError):
            return UsageError(f"{hub.repository} has no revision {revision or 'main'}: name another with --revision")
        if isinstance(cause, errors.RepositoryNotFoundError) or status in (401, 403):
            return UsageError(
                f"the Hub refuses access to {hub.repository} ({one_line(cause, 120)}): if it is gated, "
                "accept its terms on huggingface.co and set HF_TOKEN"
            )
        # The Xet client, which fetches large files, gives the status only as text.
        if status == 429 or "429 Too Many Requests" in str(cause):
            advice = "HF_TOKEN is already in use" if get_token() else f"{_ANONYMOUS_LIMIT}, so set HF_TOKEN"
            return RunStopped(
                f"the Hub's rate limit stopped the download of {hub.repository}: {advice}. "
                "Run again in five minutes to resume"
            )
        if isinstance(cause, OSError) and cause.errno in (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP):
            return UsageError(
                f"the Hub's client cannot lock files here ({cause.strerror}): "
                "download to a local disk with --output, and move the folder"
            )
    return RunStopped(
        f"cannot download {hub.repository} ({one_line(error, 200)}): check the network and disk, and run again"
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__
