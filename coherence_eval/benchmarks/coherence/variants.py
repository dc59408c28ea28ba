"""From COHERENCE's options to the variants that they ask for."""

from dataclasses import replace
from typing import Any

from coherence_eval.benchmarks.coherence.arrangement import Arrangement
from coherence_eval.benchmarks.coherence.options import CoherenceOptions
from coherence_eval.benchmarks.coherence.pairwise import Pairwise
from coherence_eval.benchmarks.coherence.shuffled import Shuffled
from coherence_eval.config.options import ignored
from coherence_eval.console import say

_ABLATIONS = {"both": ("text_only", "image_only"), "all": (None, "text_only", "image_only")}


class Coherence(Arrangement):
    @classmethod
    def variants(cls, options: CoherenceOptions) -> list[Any]:
        if options.upstream_prompts and (options.official or options.protocol):
            reason = "--official sets the wording" if options.official else "upstream has no pairwise protocol"
            say(ignored("upstream_prompts", reason))
        kind = Pairwise if options.protocol else Shuffled if options.shuffles else cls
        ablations: Any = _ABLATIONS.get(options.ablation or "", (options.ablation,))
        return [kind(replace(options, ablation=ablation)) for ablation in ablations]
