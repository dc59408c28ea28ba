"""The wording of an arrangement request: ours, a user's template, or the published harness's own."""

from collections.abc import Sequence
from pathlib import Path

from coherence_eval.benchmarks.coherence.items import Article, Board
from coherence_eval.benchmarks.coherence.options import CoherenceOptions
from coherence_eval.benchmarks.official.clone import Clone
from coherence_eval.benchmarks.official.coherence import ANSWERING, REPOSITORY, TaskTexts
from coherence_eval.benchmarks.options import departing
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.config.official import Official
from coherence_eval.files import Json
from coherence_eval.messages import Part, Picture, Text
from coherence_eval.problems import UsageError

_NEED_OTHER_WORDS = ("prompt", "distractors", "protocol")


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
    def __init__(self, mode: str, clone: Clone, *, official: bool = False) -> None:
        self._texts = TaskTexts(clone, mode)
        self.wording = self._texts.official_wording if official else self._texts.wording

    def parts(self, article: Article, board: Board) -> list[Part]:
        paths = [picture.path for picture in board.candidates]
        texts = self._texts.around_pictures(article.identity["title"], article.text, paths, len(board.answer))
        before, *after = map(Text, texts)
        return [before, *labelled(board.candidates), *after] if after else [before]


def choose_protocol(options: CoherenceOptions) -> tuple[TemplateWording | UpstreamWording, Official | None]:
    mode = options.ablation or "full"
    template = None if options.protocol else options.prompt  # The pairwise protocol has its own.
    if options.official:
        clone = Clone(options.official, REPOSITORY)
        theirs, departures = (
            UpstreamWording(mode, clone, official=True),
            departing(options, *_NEED_OTHER_WORDS, "shuffles"),
        )
        wording = TemplateWording(mode, template) if departures.keys() & set(_NEED_OTHER_WORDS) else theirs
        return wording, clone.official(answering=ANSWERING[mode], departures=departures)
    if options.upstream_prompts is None or options.protocol:
        return TemplateWording(mode, template), None
    if options.prompt:
        raise UsageError("--prompt and --upstream-prompts (or UPSTREAM_PROMPTS) both set the wording: keep one")
    if options.distractors:
        raise UsageError("upstream's wording has no distractors: leave out --upstream-prompts (or UPSTREAM_PROMPTS)")
    return UpstreamWording(mode, Clone(options.upstream_prompts, REPOSITORY, "--upstream-prompts")), None


def labelled(pictures: Sequence[Picture]) -> list[Part]:
    return [part for index, picture in enumerate(pictures) for part in (Text(f"Image {index}:"), picture)]
