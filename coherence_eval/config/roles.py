"""The model, the judge and the illustrator: each one's own configuration, which defaults to the model's."""

from dataclasses import fields, replace

from coherence_eval.config.model import Model, Prices
from coherence_eval.config.options import Engine, Options, Sampling, flag
from coherence_eval.config.presets import VARIABLES, environment
from coherence_eval.problems import UsageError


def answering_model(options: Options, spec: str) -> Model:
    base = options.transport.api_base or environment(*VARIABLES["api_base"])
    key = options.api_key or environment("API_KEY", "OPENAI_API_KEY")
    prices = Prices(options.pricing.input_price, options.pricing.output_price)
    transport = replace(options.transport, api_base=base)
    model = Model(spec, options.sampling, options.policy, transport, options.engine, prices, key)
    return replace(model, function=options.functions.get("model"), address_source=_source(options, "api_base", base))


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
    own = {option.name: getattr(judging, f"judge_{option.name}") for option in fields(Engine)}
    own["processor_options"] = judging.judge_processor_options or None
    engine = replace(options.engine, **{name: value for name, value in own.items() if value is not None})
    prices = Prices(judging.judge_input_price, judging.judge_output_price)
    model = answering_model(options, judging.judge)
    judge = replace(model, sampling=sampling, engine=engine, prices=prices, flag_prefix="judge_")
    judge = _with_own_endpoint(options, judge, judging.judge_api_base)
    # Paths mean something only to the server that they were meant for.
    beside_model = len({(one.transport.api_base or "").rstrip("/") for one in (model, judge)}) == 1
    transport = replace(
        judge.transport,
        concurrency=judging.judge_concurrency or model.transport.concurrency,
        image_url_mode=judging.judge_image_url_mode or (model.transport.image_url_mode if beside_model else "data_uri"),
    )
    return replace(judge, transport=transport, function=options.functions.get("judge"))


def illustrator_model(options: Options) -> Model | None:
    drawing = options.illustrating
    if drawing.illustrator is None:
        return None
    sampling, prices = Sampling(extra_body=drawing.illustrator_extra_body), Prices(picture=drawing.picture_price)
    model = replace(answering_model(options, drawing.illustrator), function=options.functions.get("illustrator"))
    return _with_own_endpoint(
        options, replace(model, sampling=sampling, prices=prices, flag_prefix="illustrator_"), None
    )


def _with_own_endpoint(options: Options, model: Model, base: str | None) -> Model:
    """Address and key go as a pair, so that one provider's key is never sent to another."""
    prefix = model.flag_prefix.upper()
    base, key = base or environment(f"{prefix}API_BASE"), environment(f"{prefix}API_KEY")
    if base is None and key is None:
        return model
    if base is None and model.transport.api_base is not None:
        raise UsageError(f"{prefix}API_KEY is set, so set {prefix}API_BASE too: the address that this key is for")
    source = _source(options, f"{model.flag_prefix}api_base", base)
    return replace(model, transport=replace(model.transport, api_base=base), api_key=key, address_source=source)


def _source(options: Options, option: str, address: str | None) -> str:
    if address is None:
        return f"the default, as {option.upper()} is not set"
    return f"from {options.presets.source_of(option, address) or flag(option)}"
