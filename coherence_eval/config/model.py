"""One role's whole configuration."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from coherence_eval.config.options import Access, Engine, ImagePolicy, Sampling, Transport, flag
from coherence_eval.problems import UsageError

_BEGUN_OTHERWISE = "begun without --official"


@dataclass(frozen=True)
class Prices:
    input: float | None = None
    output: float | None = None
    picture: float | None = None


@dataclass(frozen=True)
class OfficialUse:
    """How a phase follows its authors' protocol."""

    commit: str | None = None
    """That of the clone, where git could tell."""
    departures: dict[str, Any] = field(default_factory=dict)
    """Each option that is not as the authors have it, with its value. A key of several words is no option."""
    reasks: int = 0
    """As many as the authors make."""

    def after(self, earlier: "OfficialUse | None") -> "OfficialUse":
        """For a file that holds replies already. Those asked for in another way still count, so that stays named."""
        lasting = {
            name: value
            for name, value in (earlier.departures if earlier else {_BEGUN_OTHERWISE: True}).items()
            if name in (_BEGUN_OTHERWISE, "seed")
            or (name.endswith("reasks") and value > max(self.reasks, self.departures.get(name, 0)))
        }
        return replace(self, departures=self.departures | lasting)


@dataclass(frozen=True)
class Model:
    """Everything needed to open one runner."""

    spec: str
    sampling: Sampling = field(default_factory=Sampling)
    policy: ImagePolicy = field(default_factory=ImagePolicy)
    transport: Transport = field(default_factory=Transport)
    engine: Engine = field(default_factory=Engine)
    prices: Prices = field(default_factory=Prices)
    api_key: str | None = field(default=None, repr=False)
    flag_prefix: Literal["", "judge_", "illustrator_"] = ""
    """So that a message names the flag of the right model."""
    function: Callable[..., Any] | None = field(default=None, repr=False)
    """The model itself, where the caller holds it."""
    address_source: str = ""
    """Where the API's address came from, in words."""
    official: OfficialUse | None = None
    upstream_fields: bool = False
    """Requests to an OpenAI-style API have the fields of the published COHERENCE harness."""
    sends_seed: bool = True
    """Whether an API is told each attempt's seed."""
    access: Access | None = None
    """Where a suite gave the address and the key."""

    def flag(self, option: str) -> str:
        return flag(self.flag_prefix + option)

    def __post_init__(self) -> None:
        if ":" not in self.spec or not self.spec.partition(":")[2]:
            raise UsageError(
                f"'{self.spec}' is not a model: write api:NAME, anthropic:NAME, gemini:NAME, vllm:ID_OR_PATH, "
                "transformers:ID_OR_PATH, python:FILE.py:NAME, baseline:random or baseline:identity"
            )

    @property
    def runner(self) -> str:
        return self.spec.partition(":")[0]

    @property
    def name(self) -> str:
        return self.spec.partition(":")[2]

    @property
    def location(self) -> str:
        """The name as a Hub id or a folder. A folder has one location, however its path was typed."""
        folder = os.path.expanduser(self.name)
        return os.path.abspath(folder) if os.path.isdir(folder) else self.name
