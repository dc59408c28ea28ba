"""Putting the model or the judge under the authors' protocol, and recording where the user departs from it."""

from collections.abc import Collection
from dataclasses import replace

from coherence_eval.config.model import Model, OfficialUse
from coherence_eval.config.official import Official, Prescribed, as_prescribed, option_name
from coherence_eval.config.options import Engine, ImagePolicy, Sampling, Transport
from coherence_eval.engine.plan import Reasking
from coherence_eval.files import Json
from coherence_eval.runners.registry import capabilities
from coherence_eval.store.settings import answer_settings

_PIXEL_SETTINGS = (*vars(ImagePolicy()), "image_url_mode", "processor_options")


def under_official(
    model: Model, reasking: Reasking, official: Official | None, given: Collection[str]
) -> tuple[Model, Reasking]:
    """Both stay as they are where the authors prescribe nothing for the model's role."""
    prescribed = official and (official.judging if model.flag_prefix else official.answering)
    if not official or not prescribed:
        return model, reasking
    model, reasks = as_prescribed(model, prescribed, given), option_name(model, "reasks")
    reasking = reasking if reasks in given else replace(reasking, times=prescribed.reasks)
    departures = {**official.departures, **_departures(model, prescribed)}
    if reasking.times != prescribed.reasks:
        departures[reasks] = reasking.times
    if prescribed.judge.lower() not in model.spec.lower():
        departures["judge"] = model.spec
    return replace(model, official=OfficialUse(official.commit, departures, prescribed.reasks)), reasking


def judged_officially(judge: Model, asked_otherwise: bool) -> OfficialUse | None:
    """The authors' judging does not make up for answers that were not asked for as they ask."""
    if judge.official is None or not asked_otherwise:
        return judge.official
    return replace(judge.official, departures={"answers made without --official": True} | judge.official.departures)


def _departures(model: Model, prescribed: Prescribed) -> Json:
    plain = replace(model, sampling=Sampling(), policy=ImagePolicy(), transport=Transport(), engine=Engine())
    used, theirs = answer_settings(model), answer_settings(as_prescribed(plain, prescribed, ()))
    theirs["extra_body"] = prescribed.settings.get("extra_body", {})
    # Another seed gives another draw of the same thing, unless the authors send none.
    adds_seed = prescribed.upstream_fields and model.sends_seed and capabilities(model.spec).remote
    theirs["seed"] = None if adds_seed else used["seed"]
    return {
        option_name(model, name): True if isinstance(value, dict) else value
        for name, value in used.items()
        if value not in (theirs[name], None) and ("images" in prescribed.settings or name not in _PIXEL_SETTINGS)
    }
