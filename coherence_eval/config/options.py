"""Every option of a run, in groups. A field is a flag, a key of a config file and a keyword of `evaluate`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter, Token

from coherence_eval.config.presets import VARIABLES, Presets
from coherence_eval.files import Json
from coherence_eval.problems import UsageError


def _json_object(_: type, tokens: Sequence[Token]) -> Json:
    try:
        if isinstance(value := json.loads(tokens[0].value), dict):
            return value
    except ValueError:
        pass
    raise ValueError("""write one JSON object in single quotes, like '{"name": false}'.""")


_AS_JSON = Parameter(converter=_json_object, n_tokens=1, accepts_keys=False, json_dict=False, metavar="JSON")
UrlMode = Literal["data_uri", "file_url", "local_path"]
_NO_FLAG = Parameter(parse=False)
JsonOption = Annotated[Json, _AS_JSON]

# --help shows the groups in the order in which they are made here.
MAIN_OPTIONS = Group.create_ordered("Main options")
_MAIN_FLAG = Parameter(group=MAIN_OPTIONS)


def _flags(heading: str) -> Parameter:
    return Parameter(name="*", group=Group.create_ordered(heading))


SAMPLING_GROUP = Group.create_ordered("Control how the model generates")
TASK_FLAGS = _flags("Change the task or its prompt")
"""The place in --help of the options that benchmarks declare."""
_DATA_FLAGS = _flags("Find the pictures, or match an older run")
_PICTURE_FLAGS = _flags("Resize and preprocess pictures")
_COST_FLAGS = _flags("Track and cap the cost")
_BATCH_FLAG = Parameter(group=Group.create_ordered("Pay half with a batch API"))
_STOPPING_FLAGS = _flags("Stop early once the winner is known")


@dataclass(frozen=True)
class Checked:
    """Refuses numbers that make no sense, naming the flag."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name == "seed" or isinstance(value, bool) or not isinstance(value, int | float):
                continue
            may_be_zero = getattr(type(self), name) == 0 or name.endswith(("price", "reasks", "retry_seconds", "step"))
            if not (0 < value < float("inf") or (may_be_zero and value == 0)):
                raise UsageError(f"{flag(name)} must be {'0 or more' if may_be_zero else 'above 0'}, not {value}")


@_DATA_FLAGS
@dataclass(frozen=True)
class Selection(Checked):
    benchmark: Annotated[str, _MAIN_FLAG] = "coherence"
    """The benchmark: coherence, mir, alignmmbench, mmie, interleavedbench, mmmu, mmmu-pro, blink or muirbench. Use
    choice for any multiple-choice file, and FILE.py:CLASS for a benchmark of your own."""
    images_root: Annotated[Path | None, Parameter(env_var=VARIABLES["images_root"])] = None
    """The folder that the picture paths are relative to. You need this only if the pictures are not in the dataset's
    usual folder."""
    limit: Annotated[int | None, _MAIN_FLAG] = None
    """Use only this many items. They are a seeded sample, stratified by domain, and a larger limit extends the same
    sample."""
    rules_from: Path | None = None
    """The results of a run that began under an older rule, such as the old way to draw distractors. A new run is
    then asked exactly what that run was asked."""


@Parameter(name="*", group=SAMPLING_GROUP)
@dataclass(frozen=True)
class Sampling(Checked):
    """Settings that change answers."""

    max_tokens: Annotated[int, _MAIN_FLAG] = 6000
    """The maximum number of tokens in a reply, including its reasoning."""
    temperature: float = 0.0
    """The sampling temperature. The default is 0, which is greedy decoding."""
    omit_temperature: bool = False
    """Leave the temperature out of requests, for APIs that reject it."""
    top_p: float | None = None
    """The probability mass for nucleus sampling."""
    seed: int = 0
    """The sampling seed. Each attempt gets a seed of its own, which is derived from this one."""
    reasoning_effort: str | None = None
    """The reasoning effort, such as low or high, which is passed to the API or the chat template. For anthropic: and
    gemini: models, it can also be a number of tokens."""
    extra_body: JsonOption = field(default_factory=dict)
    """Extra request fields, as a JSON object. They go into the API's request body, vLLM's SamplingParams or
    transformers' generate()."""
    chat_template_options: JsonOption = field(default_factory=dict)
    """Variables for the chat template, such as enable_thinking, as a JSON object."""


@_PICTURE_FLAGS
@dataclass(frozen=True)
class ImagePolicy(Checked):
    images: Literal["upright", "upstream", "plain", "qwen"] = "upright"
    """How to preprocess pictures. upright rotates them by their EXIF tag and puts transparent areas on white.
    upstream gives the same pixels as the published COHERENCE harness. plain only converts them to RGB. qwen
    processes them as qwen-vl-utils does."""
    max_pixels: int | None = None
    """Scale larger pictures down to this area (width times height)."""
    min_pixels: int | None = None
    """With --images qwen, scale smaller pictures up to this area."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_pixels and self.images != "qwen":
            raise UsageError("--min-pixels works only with --images qwen: add --images qwen, or leave out --min-pixels")


@_flags("Handle rate limits, timeouts and servers")
@dataclass(frozen=True)
class Transport(Checked):
    """How requests travel. None of it changes an answer."""

    api_base: Annotated[str | None, _MAIN_FLAG] = None
    """The API's base URL, such as http://localhost:8000/v1. Only api: models take their key from API_KEY and their
    URL from these variables. [env var: API_BASE, OPENAI_BASE_URL]"""
    concurrency: Annotated[int | None, _MAIN_FLAG] = None
    """The maximum number of concurrent requests. The default is 32 for an API, and 256 for each vLLM engine."""
    batch_size: int = 8
    """The maximum number of conversations that a python: function gets in one call."""
    requests_per_minute: float | None = None
    """Start at most this many requests in a minute."""
    timeout: float = 600
    """How many seconds to wait for an API's reply, or for the next chunk of a streamed reply."""
    retry_seconds: float = 120
    """How many seconds to keep retrying a request during rate limits and outages."""
    image_url_mode: UrlMode = "data_uri"
    """How to send pictures to an API. data_uri embeds them in the request. file_url and local_path send only their
    paths, for a server that can read this disk, so the pictures are not preprocessed."""
    stream: bool = False
    """Stream the replies, so that gateways do not time out on long ones. Streaming is turned on automatically if the
    API requires it."""
    batch: Annotated[bool, _BATCH_FLAG] = False
    """Send the requests through the provider's batch API, at half the price. Run the same command again to collect
    the replies."""
    no_wait: Annotated[bool, _BATCH_FLAG, Parameter(negative="--wait")] = False
    """With --batch, do not wait for the batches to end: collect the replies that are ready, submit the remaining
    requests, and exit."""
    poll_seconds: Annotated[float, _BATCH_FLAG] = 30
    """How many seconds to wait between checks of the batches' status."""
    batch_tokens: Annotated[int, _BATCH_FLAG] = 2_000_000
    """The maximum number of input tokens in one batch. It must fit within your account's queue limit."""
    cancel_batches: Annotated[bool, _BATCH_FLAG, Parameter(negative=())] = False
    """Cancel the run's open batches, and keep the replies that they already have. No new requests are sent."""


@_flags("Run a model on your own hardware")
@dataclass(frozen=True)
class Engine(Checked):
    """Local models."""

    processor_options: JsonOption = field(default_factory=dict)
    """Options for the model's processor, as a JSON object, such as do_image_splitting or Qwen's min_pixels and
    max_pixels."""
    engine_options: JsonOption = field(default_factory=dict)
    """Extra arguments for vLLM's engine or transformers' from_pretrained(), as a JSON object."""
    device: str | None = None
    """The device for a transformers: model, such as cpu, cuda, cuda:1 or mps. The default is the best one available."""
    tensor_parallel_size: int = 1
    """The number of GPUs that vLLM splits each layer across."""
    pipeline_parallel_size: int = 1
    """The number of pipeline stages that vLLM divides the layers into."""
    max_model_len: int | None = None
    """The context length for vLLM, in tokens."""
    trust_remote_code: bool = False
    """Allow the Python code that comes with the model to run."""
    replicas: int | None = None
    """Run this many copies of the model as Ray actors."""
    ray_address: str | None = None
    """The address of the Ray cluster to join. By default, a local cluster is started."""


@_COST_FLAGS
@dataclass(frozen=True)
class Pricing(Checked):
    input_price: float | None = None
    """The price of a million input tokens."""
    output_price: float | None = None
    """The price of a million output tokens."""


@_COST_FLAGS
@dataclass(frozen=True)
class Caps(Checked):
    max_cost: float | None = None
    """Stop before the run's total cost exceeds this amount, counting what it spent earlier. You can resume the run
    later."""
    max_total_tokens: int | None = None
    """Stop before the run's total tokens exceed this number, counting those that it used earlier. You can resume the
    run later."""


@_STOPPING_FLAGS
@dataclass(frozen=True)
class Stopping(Checked):
    against: Path | None = None
    """The results of a finished run to compare with. The items are asked in a random order, and the run stops as
    soon as it is clear which model is better."""
    metric: str | None = None
    """The metric that --against compares. The default is the first metric in the tables."""
    margin: float | None = None
    """With --against, also stop once the two scores are known to differ by less than this many points, on the scale
    that the tables print."""


@_flags("Configure the judge")
@dataclass(frozen=True)
class Judging(Checked):
    judge: Annotated[str | None, _MAIN_FLAG] = None
    """The model that judges the answers, in the same form as run's --model, such as api:NAME."""
    judge_tag: str | None = None
    """The name of the folder for the verdicts. Use it to keep one judge's verdicts under different settings apart.
    The default is the judge's name."""
    judge_api_base: str | None = None
    """The judge's base URL, if it differs from the model's. Only an api: judge takes its key from JUDGE_API_KEY and
    its URL from this variable. [env var: JUDGE_API_BASE]"""
    judge_image_url_mode: UrlMode | None = None
    """How to send pictures to the judge. The default is the value of --image-url-mode if the judge has the model's
    URL, and data_uri otherwise."""
    judge_max_tokens: int = 2048
    """The maximum number of tokens in a verdict."""
    judge_temperature: float = 0.0
    """The judge's sampling temperature. The default is 0, which is greedy decoding."""
    judge_omit_temperature: bool = False
    """Leave the temperature out of the judge's requests."""
    judge_extra_body: JsonOption = field(default_factory=dict)
    """Extra fields for the judge's requests, as a JSON object like that of run's --extra-body."""
    judge_processor_options: JsonOption = field(default_factory=dict)
    """Options for the judge's processor. The default is the value of --processor-options."""
    judge_engine_options: Annotated[Json | None, _AS_JSON] = None
    """Extra arguments for the judge's engine. The default is the value of --engine-options."""
    judge_device: str | None = None
    """The judge's device. The default is the value of --device."""
    judge_tensor_parallel_size: int | None = None
    """The judge's tensor parallel size. The default is the value of --tensor-parallel-size."""
    judge_pipeline_parallel_size: int | None = None
    """The judge's pipeline parallel size. The default is the value of --pipeline-parallel-size."""
    judge_max_model_len: int | None = None
    """The judge's context length. The default is the value of --max-model-len."""
    judge_trust_remote_code: bool | None = None
    """Allow the judge's own Python code to run. The default is the value of --trust-remote-code."""
    judge_replicas: int | None = None
    """The number of copies of the judge. The default is the value of --replicas."""
    judge_ray_address: str | None = None
    """The address of the judge's Ray cluster. The default is the value of --ray-address."""
    judge_concurrency: int | None = None
    """The maximum number of concurrent judge requests. The default is the value of --concurrency."""
    judge_reasks: int = 2
    """How many times to ask the judge again when its verdict cannot be parsed."""
    judge_input_price: float | None = None
    """The price of a million of the judge's input tokens."""
    judge_output_price: float | None = None
    """The price of a million of the judge's output tokens."""
    judge_batch: bool | None = None
    """Send the judge's requests through the batch API. The default is the value of --batch."""


@_flags("Draw the pictures that answers describe")
@dataclass(frozen=True)
class Illustrating(Checked):
    illustrator: str | None = None
    """For MMIE and InterleavedBench, the model that draws the pictures that the answers describe. It can be an api:,
    gemini:, diffusers: or python: model."""
    illustrator_tag: str | None = None
    """The name of the folder for the drawn pictures. The default is the illustrator's name."""
    illustrator_extra_body: JsonOption = field(default_factory=dict)
    """A JSON object of extra fields for the API, such as size, or of arguments for the diffusers pipeline, such as
    num_inference_steps."""
    illustrator_api_base: str | None = None
    """The illustrator's base URL, if it differs from the model's. Only an api: illustrator reads the variables
    ILLUSTRATOR_API_KEY and ILLUSTRATOR_API_BASE."""
    illustrator_engine_options: JsonOption = field(default_factory=dict)
    """Arguments for a diffusers: model's from_pretrained(), such as dtype, variant or device_map, as a JSON object."""
    illustrator_device: str | None = None
    """The illustrator's device. The default is the value of --device."""
    picture_price: float | None = None
    """The price of one drawn picture."""


@_flags("Follow a training run")
@dataclass(frozen=True)
class Tracking(Checked):
    tracker: Literal["wandb", "mlflow", "tensorboard", "trackio"] | None = None
    """Log the scores to this experiment tracker, which needs the package extra of the same name. If logging fails,
    the run still succeeds."""
    step: int | None = None
    """The training step of this checkpoint, which the tracker and the figures use."""
    tracker_run: str | None = None
    """The name of the run in the tracker. The default is the tag without its step number."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.step and self.step >= 2**63:
            raise UsageError(f"--step must be below 2**63, not {self.step}")
        if self.tracker_run and not self.tracker:
            raise UsageError("--tracker-run needs a tracker: add --tracker, or leave out --tracker-run")


@dataclass(frozen=True)
class Access:
    """An address and its key, as a suite gives them. No variable replaces either."""

    address: str | None
    key: str | None = field(repr=False)
    address_setting: str
    """Where the address is written, in words."""
    key_setting: str
    """The variable that holds the key, or the option that would name it."""


@Parameter(name="*")
@dataclass(frozen=True)
class Options:
    selection: Selection = field(default_factory=Selection)
    sampling: Sampling = field(default_factory=Sampling)
    policy: ImagePolicy = field(default_factory=ImagePolicy)
    transport: Transport = field(default_factory=Transport)
    engine: Engine = field(default_factory=Engine)
    pricing: Pricing = field(default_factory=Pricing)
    caps: Caps = field(default_factory=Caps)
    stopping: Stopping = field(default_factory=Stopping)
    judging: Judging = field(default_factory=Judging)
    illustrating: Illustrating = field(default_factory=Illustrating)
    tracking: Tracking = field(default_factory=Tracking)
    variant: Annotated[Json, _NO_FLAG] = field(default_factory=dict)
    """The options that were given for the benchmark, which checks them itself."""
    functions: Annotated[dict[str, Callable[..., Any]], _NO_FLAG] = field(default_factory=dict)
    """Those that a caller gave as the model, the judge or the illustrator, by that option's name."""
    presets: Annotated[Presets, _NO_FLAG] = field(default_factory=Presets)
    """What config files said, so that a run can tell where an option came from."""
    api_key: Annotated[str | None, _NO_FLAG] = field(default=None, repr=False)
    access: Annotated[dict[str, Access], _NO_FLAG] = field(default_factory=dict)
    """By the option that names the role's model."""
    answering: Annotated[str | None, _NO_FLAG] = None
    """The model under test, where one is run: the address and the key that were given are its own."""

    @classmethod
    def groups(cls) -> dict[str, Any]:
        return {
            one.name: one.type for one in fields(cls) if isinstance(one.type, type) and issubclass(one.type, Checked)
        }

    @classmethod
    def from_keywords(cls, **keywords: Any) -> "Options":
        presets = Presets(given=frozenset(name for name, value in keywords.items() if value is not None))
        groups = {
            name: validated(group, {one.name: keywords.pop(one.name) for one in fields(group) if one.name in keywords})
            for name, group in cls.groups().items()
        }
        return cls(**groups, api_key=keywords.pop("api_key", None), variant=keywords, presets=presets)

    def overrides(self) -> list[str]:
        """A note on each path that a variable gives in place of a config file's. A model's address gets its own."""
        paths = {"images_root": self.selection.images_root} | self.variant
        sources = {
            name: self.presets.source_of(name, path)
            for name, path in paths.items()
            if path and name in VARIABLES and name in self.presets.values
        }
        return [
            f"Using {paths[name]}, from {source}"
            for name, source in sources.items()
            if source and "overrides" in source
        ]


def validated(group: type[Checked], values: Json) -> Any:
    from pydantic import TypeAdapter, ValidationError

    if unknown := [name for name in values if name not in vars(group())]:
        raise UsageError(f"unknown option {', '.join(unknown)}: see `coherence-eval run --help` for the names")
    try:
        return TypeAdapter(group).validate_python(values) if values else group()
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{first['loc'][0]}: {first['msg']}") from None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def ignored(name: str, reason: str) -> str:
    """A note on an option that a variable may have set for good."""
    return f"Note: {flag(name)} (or {VARIABLES[name][0]}) is ignored, since {reason}."


def changed(group: Checked) -> Json:
    """The fields of a group that are not at their defaults."""
    defaults = vars(type(group)())
    return {name: value for name, value in vars(group).items() if value != defaults[name]}
