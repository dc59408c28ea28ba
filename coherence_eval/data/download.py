"""Fetching a benchmark from the Hugging Face Hub, and unpacking its archives."""

import shutil
import tarfile
import zipfile
from pathlib import Path, PurePosixPath

from coherence_eval.benchmarks.registry import benchmark_class
from coherence_eval.console import say
from coherence_eval.problems import RunStopped, UsageError, one_line

_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")


def download_benchmark(name: str, datasets: Path, revision: str | None = None) -> Path:
    """COHERENCE goes straight into `datasets`, where the published scripts expect it; others into a subfolder."""
    from huggingface_hub import HfApi, errors

    benchmark = benchmark_class(name)
    if (hub := benchmark.hub) is None:
        raise UsageError(f"{benchmark.name} names no Hub repository: fetch its data yourself")
    folder, api = datasets if benchmark.at_top_level else datasets / benchmark.name, HfApi()
    try:
        # Asked first, because a download that cannot reach the Hub quietly returns whatever is on disk.
        info = api.repo_info(hub.repository, repo_type=hub.kind, revision=revision)
        skipped = ["README.md", ".gitattributes"] if folder == datasets else None
        api.snapshot_download(
            hub.repository, repo_type=hub.kind, revision=info.sha, local_dir=folder, ignore_patterns=skipped
        )
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise UsageError(
            f"the Hub refuses {hub.repository} ({one_line(error, 120)}): if it is gated, accept its terms on "
            "huggingface.co and set HF_TOKEN"
        ) from None
    except Exception as error:
        raise RunStopped(
            f"cannot download {hub.repository} ({one_line(error, 200)}): check the network and disk"
        ) from error
    for file in getattr(info, "siblings", None) or ():
        if file.rfilename.endswith(_ARCHIVES):
            unpack(folder / file.rfilename)
    return folder


def unpack(archive: Path) -> None:
    marker, stamp = (
        archive.with_name(f".{archive.name}.unpacked"),
        f"{archive.stat().st_size} {archive.stat().st_mtime}",
    )
    if marker.exists() and marker.read_text(encoding="utf-8") == stamp:
        return
    say(f"unpacking {archive}")
    try:
        if archive.suffix == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(
                    _destination(archive, {entry.filename: entry.file_size for entry in zipped.infolist()})
                )
        else:
            with tarfile.open(archive) as tar:
                tar.extractall(_destination(archive, {member.name: member.size for member in tar}), filter="data")
    except (zipfile.BadZipFile, tarfile.TarError, EOFError, ValueError) as error:
        raise UsageError(f"{archive} is damaged or unsafe ({one_line(error)}): delete it and download again") from None
    marker.write_text(stamp, encoding="utf-8")


def _destination(archive: Path, sizes: dict[str, int]) -> Path:
    """Beside the archive, or in images/ for an images archive that has no such folder inside."""
    paths = [PurePosixPath(name) for name in sizes]
    for path in paths:
        if path.is_absolute() or ".." in path.parts:
            raise ValueError(f"{path} would land outside the folder")
    if (needed := sum(sizes.values())) > shutil.disk_usage(archive.parent).free:
        raise RunStopped(f"{archive} unpacks to {needed / 2**30:.1f} GB, more than is free: make room")
    wrapped = archive.parent.name == "images" or any(path.parts[:1] == ("images",) for path in paths)
    return archive.parent / "images" if archive.name.startswith("images") and not wrapped else archive.parent
