"""COHERENCE's own protocol: the task, its ablations and the error judge."""

import json
from collections.abc import Sequence
from pathlib import Path

from coherence_eval.benchmarks.official.clone import Clone, Repository
from coherence_eval.config.official import Prescribed
from coherence_eval.files import Json, digest

# Runs record a hash of the task's functions. Under --official, any code that gives these words counts as that code.
_HASH_OF_WORDING = {"9c522fa1d07d": "31e2b212cc72", "92734de80f19": "933612b547b0", "6e59afbb43d5": "43f004b4d2e7"}
REPOSITORY = Repository("Katono5/COHERENCE", "6497a94", (*_HASH_OF_WORDING, "042797fc53f9"))

_MAIN_FILE = "code/main_experiment/evaluate_arrangement_vllm.py"
_ABLATION_FILE = "code/ablation_experiment/evaluate_arrangement_ablation_vllm.py"
_ERRORS_FILE = "code/main_experiment/error_analysis.py"
_FUNCTIONS = {
    "full": (_MAIN_FILE, "build_prompt_part1", "build_prompt_part2"),
    "image_only": (_ABLATION_FILE, "build_prompt_image_only_part1", "build_prompt_image_only_part2"),
    "text_only": (_ABLATION_FILE, "build_prompt_text_only"),
}
_SAMPLING = {"temperature": 0.6, "images": "upstream"}

ANSWERING = {
    "full": Prescribed(_SAMPLING | {"max_tokens": 6000}, 10, locally={"max_tokens": 12000}, upstream_fields=True),
    "text_only": Prescribed(_SAMPLING | {"max_tokens": 8000}, upstream_fields=True),
    "image_only": Prescribed(_SAMPLING | {"max_tokens": 12120}, upstream_fields=True),
}
ERROR_JUDGING = Prescribed(
    {"temperature": 0.6, "max_tokens": 8192, "images": "plain"}, 1, upstream_fields=True, judge="Qwen3.5-397B"
)


class TaskTexts:
    def __init__(self, clone: Clone, mode: str) -> None:
        file, *names = _FUNCTIONS[mode]
        self._clone, self._file = clone, _located(clone, file)
        found = clone.read(self._file, *names)
        self._functions, self.wording = found.values, ("upstream", digest(found.sources))
        fingerprint = clone.fingerprint(self.around_pictures("title", "article", ["a", "b", "c"], 3))
        self.official_wording = "upstream", _HASH_OF_WORDING.get(fingerprint, self.wording[1])

    def around_pictures(self, title: str, article: str, paths: Sequence[str], placeholders: int) -> list[str]:
        """The text before the pictures, then that after them if they are shown."""
        sample = {"title": title, "content": article, "image_sequence": paths, "num_placeholders": placeholders}
        with self._clone.running(self._file):
            return [function(sample) + "" for function in self._functions]


class ErrorJudgeText:
    def __init__(self, folder: Path) -> None:
        self.clone = Clone(folder, REPOSITORY)
        self._file = _located(self.clone, _ERRORS_FILE)
        (self._build,) = self.clone.read(self._file, "build_judge_text").values
        asked = {"prompt": "prompt", "images": ["a", "b"]}
        sample = {"raw_input": asked, "raw_output": "output", "prediction": [0, 1], "answer": [1, 0]}
        self.wording = "upstream", self.clone.fingerprint(self.text(sample))

    def text(self, record: Json) -> str:
        with self.clone.running(self._file):
            return str(self._build(record) + "")


def _located(clone: Clone, file: str) -> str:
    """Their early commits have no code/ folder."""
    return early if (clone.folder / (early := file.removeprefix("code/"))).is_file() else file


def first_json_object(text: str) -> Json:
    """The one that their error judge's parser reads, even where it is a draft. Empty if there is none."""
    for start in (place for place, character in enumerate(text) if character == "{"):
        try:
            found: Json = json.JSONDecoder().raw_decode(text, start)[0]
        except (ValueError, RecursionError):
            continue
        return found
    return {}
