"""The model, the judge and the illustrator: each one's own configuration, which defaults to the model's."""

from collections.abc import Sequence
from dataclasses import fields, replace

from coherence_eval.config.endpoints import OPENAI_STYLE, Api, api_of
from coherence_eval.config.model import Model, Prices
from coherence_eval.config.options import Access, Engine, Options, Sampling, flag
from coherence_eval.config.presets import VARIABLES, environment
from coherence_eval.problems import UsageError


def answering_model(options: Options, spec: str) -> Model:
    api, owner = api_of(spec) or OPENAI_STYLE, _owner(options)
    given, given_key = (options.transport.api_base, options.api_key) if api is owner else (None, None)
    base, source = _address(options, "api_base", given, api.address_variables, api is _owner_in_files(options))
    key = given_key or environment(*api.key_variables)
    prices = Prices(options.pricing.input_price, options.pricing.output_price)
    transport = replace(options.transport, api_base=base)
    model = Model(spec, options.sampling, options.policy, transport, options.engine, prices, key)
    model = replace(model, function=options.functions.get("model"), address_source=source)
    return _with_access(model, access) if api is owner and (access := options.access.get("model")) else model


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
    beside_model &= not (api_of(judge.spec) or OPENAI_STYLE).native
    transport = replace(
        judge.transport,
        batch=model.transport.batch if judging.judge_batch is None else judging.judge_batch,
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
    device = drawing.illustrator_device or options.engine.device
    engine = Engine(engine_options=drawing.illustrator_engine_options, device=device)
    transport = replace(model.transport, image_url_mode="data_uri", batch=False)
    model = replace(model, sampling=sampling, prices=prices, engine=engine, transport=transport)
    return _with_own_endpoint(options, replace(model, flag_prefix="illustrator_"), drawing.illustrator_api_base)


def _owner(options: Options) -> Api:
    """The API that --api-base and the keyword api_key are meant for: that of the first model that has one."""
    specs = options.answering, options.illustrating.illustrator, options.judging.judge
    return next(filter(None, map(api_of, specs)), OPENAI_STYLE)


def _owner_in_files(options: Options) -> Api:
    """The API that a file's api_base is for: that of the files' own first model, whichever the command names."""
    written = [options.presets.values.get(role) for role in ("model", "illustrator", "judge")]
    in_use = map(api_of, (options.answering, options.illustrating.illustrator, options.judging.judge))
    unnamed = OPENAI_STYLE if any(written) or OPENAI_STYLE in in_use else _owner(options)
    return next(filter(None, map(api_of, written)), unnamed)


def _with_own_endpoint(options: Options, model: Model, given: str | None) -> Model:
    """Address and key go as a pair, so that one provider's key is never sent to another."""
    if access := options.access.get(model.flag_prefix.rstrip("_")):
        return _with_access(model, access)
    prefix, option, api = model.flag_prefix.upper(), f"{model.flag_prefix}api_base", api_of(model.spec) or OPENAI_STYLE
    in_file = api_of(options.presets.values.get(model.flag_prefix.rstrip("_"))) in (api, None)
    base, source = _address(options, option, given, () if api.native else VARIABLES[option], in_file)
    key = model.api_key if api.native else environment(f"{prefix}API_KEY")
    if base is None and (key is None or api.native):
        return model
    if base is None and model.transport.api_base is not None:
        raise UsageError(
            f"{prefix}API_KEY is set without an address: set {prefix}API_BASE to the URL that the key is for"
        )
    transport = replace(model.transport, api_base=base)
    return replace(model, transport=transport, api_key=key, address_source=source, access=None)


def _with_access(model: Model, access: Access) -> Model:
    source = f"from {access.address_setting}" if access.address else "the default"
    transport = replace(model.transport, api_base=access.address)
    return replace(model, transport=transport, api_key=access.key, address_source=source, access=access)


def _address(
    options: Options, option: str, given: str | None, variables: Sequence[str], in_file: bool
) -> tuple[str | None, str]:
    """From the flag, a variable or, if `in_file`, a config file; and which of them it was, in words."""
    if given:
        return given, f"from {flag(option)}"
    written = options.presets.values.get(option) if in_file else None
    if address := environment(*variables) or (written and str(written)):
        return address, f"from {options.presets.source_of(option, address, variables)}"
    return None, f"the default, as {next(iter(variables), flag(option))} is not set"
