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
    """Fetch a benchmark from the Hugging Face Hub and unpack it. Running it again resumes.

    Set HF_TOKEN first: without a token the Hub allows 3,000 files in five minutes, and COHERENCE has 39,963 pictures.

    Example: coherence-eval download mir

    Parameters
    ----------
    benchmark
        coherence, mir, alignmmbench, mmie, interleavedbench, mmmu, mmmu-pro, blink, muirbench, or FILE.py:CLASS.
    output
        COHERENCE goes into this folder, and any other benchmark into a subfolder.
    revision
        A branch or commit of the Hub repository.
    split
        MMMU and BLINK: fetch only this split.
    setting
        MMMU-Pro: fetch only standard-10, standard-4 or vision.
    """
    from coherence_eval.data.download import download_benchmark

    part = {name: value for name, value in {"split": split, "setting": setting}.items() if value}
    folder = download_benchmark(benchmark, output, revision, part)
    which = [] if benchmark == "coherence" else ["--benchmark", benchmark]
    which += [word for name, value in part.items() for word in (f"--{name}", value)]
    print(f"{benchmark} is in {folder}\nNext: {shlex.join(['coherence-eval', 'check', str(folder), *which])}")
    return 0
