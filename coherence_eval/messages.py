"""What passes between benchmarks and runners."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Picture:
    path: str = ""
    data: bytes | None = field(default=None, repr=False)
    """The picture's file as bytes, where it is not on disk. `path` is then only its name."""
    forbidden: bool = False
    """The path leaves its dataset's folder, so it must never be opened."""

    def __post_init__(self) -> None:
        if self.data is not None:
            object.__setattr__(self, "data", bytes(self.data))

    @property
    def is_file(self) -> bool:
        return self.data is None and not isinstance(self, EmbeddedPicture)


@dataclass(frozen=True, slots=True)
class PreparedPicture(Picture):
    """Its `data` goes to the model as it is, without passing the image policy."""


@dataclass(frozen=True, slots=True, kw_only=True)
class EmbeddedPicture(Picture):
    """It lies inside a data file, and `path` only says where."""

    file: str
    load: Callable[[], bytes] = field(repr=False, compare=False)


Part = Text | Picture


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant"]
    parts: tuple[Part, ...]


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    seed: int = 0
    choices: tuple[str, ...] = ()
    """The labels that an answer picks from, which is all that a baseline needs."""
    picks: int | None = None
    """The answer is a list of this many distinct choices, not a single one."""
    logprobs: bool = False
    """Ask for one token only, with the log-probabilities of its likeliest values."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the reply, enforced where the runner can."""
    draw: bool = False
    """Ask for a picture of the text, made from the request's pictures if it has any."""
    interleaved: bool = False
    """The answer is texts and pictures in turn."""

    @classmethod
    def of(cls, *parts: Part | str, **options: Any) -> "Request":
        """A request of one user message."""
        return cls((Message("user", tuple(Text(p) if isinstance(p, str) else p for p in parts)),), **options)

    @property
    def parts(self) -> list[Part]:
        return [part for message in self.messages for part in message.parts]

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if isinstance(part, Text))


def with_pictures(request: Request, change: Callable[[Picture], Picture]) -> Request:
    messages = (
        replace(message, parts=tuple(change(part) if isinstance(part, Picture) else part for part in message.parts))
        for message in request.messages
    )
    return replace(request, messages=tuple(messages))


FinishReason = Literal["stop", "length", "refusal", "other"]
"""The last is a reason of a provider's own that we do not know."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    reasoning: str | None = None
    finish_reason: FinishReason = "stop"
    input_tokens: int | None = None
    """None where the model reports no usage."""
    output_tokens: int | None = None
    logprobs: Mapping[str, float] | None = None
    picture: bytes | None = field(default=None, repr=False)
    provider_finish_reason: str | None = None
    """The provider's word for it, where that is not ours."""
    parts: Sequence[Part] = ()
    """Only in a reply that holds pictures: its texts and its pictures, in their order.

    A runner gives each picture as bytes. Once the reply is stored, each has a path from the result file's folder.
    """

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.parts if isinstance(part, Picture)]


def with_parts(reply: Reply, parts: Iterable[Part]) -> Reply:
    """The reply with this content. Its `text` is all that a reader of text alone gets."""
    kept = tuple(part for part in parts if part != Text(""))
    texts = [part.text for part in kept if isinstance(part, Text)]
    return replace(reply, text="\n".join(texts), parts=kept if len(texts) < len(kept) else ())


Cause = Literal["rate_limit", "transport", "context_length", "too_large", "bad_picture", "rejected"]


@dataclass(eq=False)
class Failure(Exception):
    """The model never saw this one request. Trouble that would hit every request is `RunStopped`."""

    cause: Cause
    message: str
    retry_after: float | None = None

    @property
    def transient(self) -> bool:
        return self.cause in ("rate_limit", "transport")

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        return Failure, (self.cause, self.message, self.retry_after)


@dataclass(eq=False)
class Unusable(Exception):
    """A reply that was billed, and so must be stored and counted, but that must not be scored."""

    reply: Reply
    problem: Exception
    """A `Failure`, or `RunStopped`."""
