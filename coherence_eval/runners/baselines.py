"""Chance, and the order as presented."""

import math
from random import Random

from coherence_eval.config.model import Model
from coherence_eval.messages import Reply, Request
from coherence_eval.problems import UsageError


class BaselineRunner:
    concurrency = 8

    def __init__(self, model: Model, most_pictures: int) -> None:
        self._random = model.name == "random"

    async def complete(self, request: Request) -> Reply:
        if not request.choices:
            raise UsageError("a baseline only picks among choices, and this task has none: use a model")
        random, choices = Random(request.seed), list(request.choices)
        if self._random:
            random.shuffle(choices)
        text = choices[0] if request.picks is None else f"[{', '.join(choices[: request.picks])}]"
        logprobs = None
        if request.logprobs:
            weights = [random.uniform(0.01, 1) if self._random else 1 for _ in choices]
            weights.sort(reverse=True)
            logprobs = {choice: math.log(w / sum(weights)) for choice, w in zip(choices, weights, strict=True)}
        return Reply(text, input_tokens=0, output_tokens=0, logprobs=logprobs)

    async def close(self) -> None:
        pass
