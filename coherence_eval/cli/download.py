"""The download command."""

import shlex
from pathlib import Path


def download(benchmark: str = "coherence", *, output: Path = Path("datasets"), revision: str | None = None) -> int:
    """Fetch a benchmark from the Hugging Face Hub and unpack it. Running it again resumes.

    Set HF_TOKEN first: without a token the Hub allows 3,000 files in five minutes, and COHERENCE has 39,963 pictures.

    Example: coherence-eval download mir

    Parameters
    ----------
    benchmark
        coherence, mir, alignmmbench, mmie, interleavedbench, or your own as FILE.py:CLASS.
    output
        COHERENCE goes into this folder, and any other benchmark into a subfolder.
    revision
        A branch or commit of the Hub repository.
    """
    from coherence_eval.data.download import download_benchmark

    folder = download_benchmark(benchmark, output, revision)
    which = [] if benchmark == "coherence" else ["--benchmark", benchmark]
    print(f"{benchmark} is in {folder}\nNext: {shlex.join(['coherence-eval', 'check', str(folder), *which])}")
    return 0
