"""The model, the judge and the illustrator: each one's own configuration, which defaults to the model's."""

import os
from dataclasses import replace

from coherence_eval.config.model import Model, Prices
from coherence_eval.config.options import Options, Sampling
from coherence_eval.problems import UsageError


def answering_model(options: Options, spec: str) -> Model:
    base = options.transport.api_base or _environment("API_BASE", "OPENAI_BASE_URL")
    key = options.api_key or _environment("API_KEY", "OPENAI_API_KEY")
    prices = Prices(options.pricing.input_price, options.pricing.output_price)
    transport = replace(options.transport, api_base=base)
    return Model(spec, options.sampling, options.policy, transport, options.engine, prices, key)


def judge_model(options: Options) -> Model | None:
    judging = options.judging
    if judging.judge is None:
        return None
    sampling = Sampling(
        max_tokens=judging.judge_max_tokens,
        temperature=judging.judge_temperature,
        omit_temperature=judging.judge_omit_temperature,
        extra_body=judging.judge_extra_body,
    )
    engine = options.engine
    if judging.judge_processor_options:
        engine = replace(engine, processor_options=judging.judge_processor_options)
    prices = Prices(judging.judge_input_price, judging.judge_output_price)
    judge = replace(answering_model(options, judging.judge), sampling=sampling, engine=engine, prices=prices)
    return _with_own_endpoint(replace(judge, flag_prefix="judge_"), judging.judge_api_base)


def illustrator_model(options: Options) -> Model | None:
    drawing = options.illustrating
    if drawing.illustrator is None:
        return None
    sampling, prices = Sampling(extra_body=drawing.illustrator_extra_body), Prices(picture=drawing.picture_price)
    model = answering_model(options, drawing.illustrator)
    return _with_own_endpoint(replace(model, sampling=sampling, prices=prices, flag_prefix="illustrator_"), None)


def _environment(*names: str) -> str | None:
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)


def _with_own_endpoint(model: Model, base: str | None) -> Model:
    """Address and key go as a pair, so that one provider's key is never sent to another."""
    prefix = model.flag_prefix.upper()
    base, key = base or _environment(f"{prefix}API_BASE"), _environment(f"{prefix}API_KEY")
    if base is None and key is None:
        return model
    if base is None and model.transport.api_base is not None:
        raise UsageError(f"{prefix}API_KEY is set, so set {prefix}API_BASE too: the address that this key is for")
    return replace(model, transport=replace(model.transport, api_base=base), api_key=key)
