"""What an endpoint does to a run without an error: settings that it ignores, input that it drops, and odd endings."""

import re
from collections.abc import Sequence
from typing import Self

from coherence_eval.config.model import Model
from coherence_eval.engine.allowance import Allowance
from coherence_eval.engine.flat_usage import FlatUsage
from coherence_eval.engine.progress import Progress
from coherence_eval.engine.stage import Stage
from coherence_eval.messages import Reply, Request
from coherence_eval.problems import RunStopped, one_line
from coherence_eval.runners.base import ProviderRunner
from coherence_eval.runners.providers.table import LONGEST_THINKING

_MARGIN, _CONTROL_TOKENS = 1.25, 16


class EndpointWatch:
    def __init__(
        self, runner: ProviderRunner, model: Model, stages: Sequence[Stage], allowance: Allowance, progress: Progress
    ) -> None:
        self._runner, self._model, self._stages = runner, model, stages
        self._allowance, self._progress = allowance, progress
        self._flat_usage, self._input_was_cut = FlatUsage(), False
        self._most_input = 0
        self._not_applied: tuple[str, ...] = ()
        self._warned: set[str] = set()

    def __enter__(self) -> Self:
        self._allowance.extra_thinking = max((one.extra_thinking for one in self._runner.endpoints), default=0)
        self._record_not_applied()
        self._progress.draw()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        # After any other exception, a journal must only be closed.
        if self._input_was_cut and isinstance(error, RunStopped):
            for stage in self._stages:
                for key in stage.journal.known_keys():
                    # Nothing tells which were cut, except that those counted well above today's had more room.
                    stage.journal.discard(key, lambda reply: (reply["input_tokens"] or 0) <= _MARGIN * self._most_input)

    def observe(self, request: Request, reply: Reply) -> None:
        self._record_not_applied()
        if request.draw:
            return
        if reply.finish_reason == "other" and reply.provider_finish_reason:
            self._warn(
                "unknown_finish_reason",
                f"{self._model.spec} ended replies with '{one_line(reply.provider_finish_reason)}', which is not known "
                "to be a normal stop. Those that hold an answer are scored, and the others are asked for again.",
            )
        self._check_output(reply.output_tokens or 0)
        counted = reply.input_tokens is not None and reply.finish_reason != "refusal"
        if counted and (reply.input_tokens or reply.text) and "flat_input_tokens" not in self._warned:
            self._check_input(request, reply.input_tokens or 0)

    def _check_output(self, tokens: int) -> None:
        sampling = self._model.sampling
        has_own_limit = re.search(r"max\w*tokens", str(sampling.extra_body), re.IGNORECASE)
        if tokens > _MARGIN * sampling.max_tokens + _CONTROL_TOKENS and not has_own_limit:
            self._allowance.extra_thinking = LONGEST_THINKING
            self._warn(
                "thinking_beyond_max_tokens",
                f"{self._model.spec} billed {tokens:,} tokens for one reply, so {self._model.flag('max_tokens')} "
                f"{sampling.max_tokens} does not bound its thinking.",
            )

    def _check_input(self, request: Request, tokens: int) -> None:
        self._most_input = max(self._most_input, tokens)
        if not self._flat_usage.shows_in(request, tokens):
            return
        sign = f"{self._model.spec} reports input tokens that stay flat, at about {tokens:,}, as requests grow"
        for endpoint in self._runner.endpoints:
            if endpoint.cuts_input and tokens:
                self._input_was_cut = True
                raise RunStopped(
                    f"{sign}: {endpoint.provider} drops what does not fit its context, so its replies so far were "
                    f"discarded ({endpoint.cuts_input}, then run the same command again)"
                )
        self._warn(
            "flat_input_tokens",
            f"{sign}. Either it silently truncates the input, which makes these scores wrong, or it does not report "
            "real usage: check the server's context length.",
        )

    def _record_not_applied(self) -> None:
        if new := [name for name in self._runner.not_applied if name not in self._not_applied]:
            self._not_applied += tuple(new)
            self._progress.note(f"{self._model.spec} does not take {', '.join(new)}: recorded as not applied.")
            for stage in self._stages:
                stage.amend(not_applied=tuple(dict.fromkeys([*stage.manifest.not_applied, *new])))

    def _warn(self, kind: str, text: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            self._progress.note(f"warning: {text}")
            for stage in self._stages:
                stage.amend(warnings=stage.manifest.warnings | {kind: text})
