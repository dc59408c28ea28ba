"""The download command."""

import shlex
from pathlib import Path


def download(
    benchmark: str = "coherence",
    *,
    output: Path = Path("datasets"),
    revision: str | None = None,
    split: str | None = None,
    setting: str | None = None,
) -> int:
    """Download a benchmark from the Hugging Face Hub and unpack it. Run the same command again to resume.

    Set HF_TOKEN first: without a token the Hub allows 3,000 files in five minutes, and COHERENCE has 39,963 pictures.

    Example: coherence-eval download mir

    Parameters
    ----------
    benchmark
        The benchmark to download: coherence, mir, alignmmbench, mmie, interleavedbench, mmmu, mmmu-pro, blink or
        muirbench. Use FILE.py:CLASS for a benchmark of your own.
    output
        The folder to download to. COHERENCE goes directly into it, and any other benchmark into a subfolder.
    revision
        The branch or commit of the Hub repository to download.
    split
        For MMMU and BLINK, download only this split.
    setting
        For MMMU-Pro, download only this setting: standard-10, standard-4 or vision.
    """
    from coherence_eval.data.download import download_benchmark

    part = {name: value for name, value in {"split": split, "setting": setting}.items() if value}
    folder = download_benchmark(benchmark, output, revision, part)
    which = [] if benchmark == "coherence" else ["--benchmark", benchmark]
    which += [word for name, value in part.items() for word in (f"--{name}", value)]
    print(f"{benchmark} is in {folder}\nNext: {shlex.join(['coherence-eval', 'check', str(folder), *which])}")
    return 0
