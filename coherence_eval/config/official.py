"""The settings that a benchmark's authors use. They stand in for our defaults, so a flag or a file still wins."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from coherence_eval.config.endpoints import api_of
from coherence_eval.config.model import Model
from coherence_eval.config.options import ImagePolicy


@dataclass(frozen=True)
class Prescribed:
    """For one role."""

    settings: Mapping[str, Any]
    """Fields of `Sampling` and `ImagePolicy`."""
    reasks: int = 0
    locally: Mapping[str, Any] = field(default_factory=dict)
    """What differs for a model that is behind no API."""
    upstream_fields: bool = False
    """Requests have the fields of the published COHERENCE harness."""
    judge: str = ""
    """The name of their judge."""


@dataclass(frozen=True)
class Official:
    """A benchmark's protocol, as far as its authors publish one."""

    answering: Prescribed | None = None
    judging: Prescribed | None = None
    commit: str | None = None
    notes: Collection[str] = ()
    departures: Mapping[str, Any] = field(default_factory=dict)
    """The benchmark's own options that are not as the authors have them."""


def option_name(model: Model, setting: str) -> str:
    """All roles share the image policy."""
    return setting if hasattr(ImagePolicy, setting) else model.flag_prefix + setting


def as_prescribed(model: Model, prescribed: Prescribed, given: Collection[str]) -> Model:
    api = api_of(model.spec)
    settings = {**prescribed.settings, **({} if api else prescribed.locally)}
    their_fields = settings.pop("extra_body", {})
    settings = {name: value for name, value in settings.items() if option_name(model, name) not in given}
    if settings.get("images", model.policy.images) != "qwen":
        settings.pop("min_pixels", None)
    if not (api and api.native):
        fields = (their_fields | model.sampling.extra_body).items()
        settings["extra_body"] = {
            name: value for name, value in fields if value is not None or name not in their_fields
        }
    return replace(
        model,
        policy=replace(model.policy, **{name: settings.pop(name) for name in vars(model.policy) if name in settings}),
        sampling=replace(model.sampling, **settings),
        upstream_fields=prescribed.upstream_fields,
        sends_seed=not prescribed.upstream_fields or option_name(model, "seed") in given,
    )
