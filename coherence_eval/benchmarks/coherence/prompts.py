"""The wording of an arrangement request: ours, a user's template, or the published harness's own."""

import ast
import typing
from collections.abc import Callable, Sequence
from pathlib import Path

from coherence_eval.benchmarks.coherence.items import Article, Board
from coherence_eval.benchmarks.coherence.options import CoherenceOptions
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.files import Json, digest, read_text
from coherence_eval.messages import Part, Picture, Text
from coherence_eval.problems import UsageError

_MAIN_FILE = "main_experiment/evaluate_arrangement_vllm.py"
_ABLATION_FILE = "ablation_experiment/evaluate_arrangement_ablation_vllm.py"
_UPSTREAM_FUNCTIONS = {
    "full": (_MAIN_FILE, ("build_prompt_part1", "build_prompt_part2")),
    "image_only": (_ABLATION_FILE, ("build_prompt_image_only_part1", "build_prompt_image_only_part2")),
    "text_only": (_ABLATION_FILE, ("build_prompt_text_only",)),
}


class TemplateWording:
    def __init__(self, mode: str, template: Path | None) -> None:
        self._mode = mode
        self._prompt = Prompt(f"coherence_{mode}", template, must_use=() if mode == "text_only" else ("pictures",))
        self.wording = self._prompt.wording

    def parts(self, article: Article, board: Board) -> list[Part]:
        """An ablation's template is not given what the ablation withholds."""
        values: Json = {"placeholders": len(board.answer), "candidates": len(board.candidates)}
        if self._mode != "image_only":
            values["article"] = article.text
        if self._mode == "full":
            values["title"] = article.identity["title"]
        shown = {} if self._mode == "text_only" else {"pictures": labelled(board.candidates)}
        return self._prompt.render(shown, **values)


class UpstreamWording:
    """Runs only the prompt functions of a user's clone, so none of the clone's imports is needed."""

    def __init__(self, mode: str, checkout: Path) -> None:
        file, names = _UPSTREAM_FUNCTIONS[mode]
        self._path = checkout.expanduser() / "code" / file
        if not self._path.is_file():
            raise UsageError(f"{self._path} is missing: --upstream-prompts takes a clone of Katono5/COHERENCE")
        source = read_text(self._path)
        try:
            found = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
            module = ast.Module([found[name] for name in names], type_ignores=[])
        except (SyntaxError, KeyError) as error:
            raise UsageError(
                f"{self._path} has no readable {' and '.join(names)} ({error}): check out 6497a94"
            ) from None
        scope = {name: getattr(typing, name) for name in typing.__all__}
        exec(compile(module, self._path, "exec"), scope)
        self._functions: list[Callable[[Json], str]] = [scope[name] for name in names]
        self.wording = ("upstream", digest([ast.get_source_segment(source, found[name]) for name in names]))

    def parts(self, article: Article, board: Board) -> list[Part]:
        sample = {
            "title": article.identity["title"],
            "content": article.text,
            "image_sequence": [picture.path for picture in board.candidates],
            "num_placeholders": len(board.answer),
        }
        try:
            before, *after = (Text(function(sample)) for function in self._functions)
        except Exception as error:
            raise UsageError(f"a prompt function of {self._path} failed ({error!r}): check out 6497a94") from error
        return [before, *labelled(board.candidates), *after] if after else [before]


def choose_wording(mode: str, options: CoherenceOptions) -> TemplateWording | UpstreamWording:
    if options.upstream_prompts is None:
        return TemplateWording(mode, options.prompt)
    if options.prompt:
        raise UsageError("--prompt and --upstream-prompts (or UPSTREAM_PROMPTS) both set the wording: keep one")
    if options.distractors:
        raise UsageError("upstream's wording has no distractors: leave out --upstream-prompts (or UPSTREAM_PROMPTS)")
    return UpstreamWording(mode, options.upstream_prompts)


def labelled(pictures: Sequence[Picture]) -> list[Part]:
    return [part for index, picture in enumerate(pictures) for part in (Text(f"Image {index}:"), picture)]
