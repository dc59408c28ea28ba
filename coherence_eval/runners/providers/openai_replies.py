"""What an OpenAI-compatible endpoint's response means."""

import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

import pybase64

from coherence_eval.data import images
from coherence_eval.messages import Cause, Failure, FinishReason, Reply
from coherence_eval.problems import RunStopped, one_line

_ACCOUNT = re.compile(
    r"api.key.(?:not valid|invalid)|insufficient_quota|credit balance|insufficient (?:balance|credits)"
)
_FILTERED = re.compile(r"content_filter|content_policy|moderation_blocked|data_inspection_failed")
_CONTEXT = re.compile(
    r"context[ _](?:length|window|size)|(?:prompt|input) is too long|maximum model length|too many tokens"
    r"|input (?:length|token count)"
)
_TOO_LARGE = re.compile(r"at most|too many|too large|too long|maximum|exceed|limit|less than|range|between")
_PARAMETERS = ("max_completion_tokens", "max_tokens", "temperature", "logprobs", "response_format", "seed")
_NAMED_STATUSES = {
    "invalid_api_key": 401,
    "authentication_error": 401,
    "model_not_found": 404,
    "rate_limit": 429,
    "invalid_request_error": 400,
    "context_length_exceeded": 400,
    "content_filter": 400,
}


@dataclass(frozen=True)
class ApiError:
    status: int
    body: Any
    retry_after: float | None = None

    @classmethod
    def inside(cls, error: Any) -> "ApiError":
        """An error that came with HTTP 200, judged by its own code."""
        fields = error if isinstance(error, dict) else {}
        codes = [str(fields.get(name)) for name in ("code", "status", "type")]
        numeric = (int(code) for code in codes if re.fullmatch("[45][0-9]{2}", code))
        named = (status for code in codes for name, status in _NAMED_STATUSES.items() if name in code)
        return cls(next(numeric, None) or next(named, 502), error)

    @property
    def message(self) -> str:
        body = self.body[0] if isinstance(self.body, list) and self.body else self.body
        body = body.get("error", body) if isinstance(body, dict) else body
        text = body.get("message") or body.get("detail") or body if isinstance(body, dict) else body
        return f"HTTP {self.status}: {text}"

    @property
    def _words(self) -> str:
        return str(self.body)[:5000].lower()

    @property
    def kind(self) -> Cause | Literal["account", "address", "filtered"]:
        if self.status in (401, 402, 403) or _ACCOUNT.search(self._words):
            return "account"
        if self.status in (404, 405) or self.status < 400:
            return "address"
        if self.status in (429, 529):
            return "rate_limit"
        if self.status >= 500 or self.status in (408, 409, 425):
            return "transport"
        if _FILTERED.search(self._words):
            return "filtered"
        if _CONTEXT.search(self._words):
            return "context_length"
        if self.status == 413 or ("image" in self._words and _TOO_LARGE.search(self._words)):
            return "too_large"
        return "rejected"

    @property
    def parameter(self) -> str | None:
        """The request field that a rejection names first."""
        named = self.body.get("param") if isinstance(self.body, dict) else None
        found = re.search("|".join(_PARAMETERS), f"{named} {self.message}".lower())
        return found[0] if found and self.kind == "rejected" else None

    @property
    def objects_to_size(self) -> bool:
        return _TOO_LARGE.search(self.message.lower()) is not None


def read_completion(body: Any) -> Reply | ApiError:
    if isinstance(body, dict) and not body.get("choices") and (body.get("error") or body.get("object") == "error"):
        return ApiError.inside(body.get("error") or body)
    try:
        choice = body["choices"][0]
        if choice.get("finish_reason") == "error" or choice.get("error"):
            return ApiError.inside(choice.get("error") or body.get("error") or "the reply ended in an error")
        message = choice.get("message") or {} if choice.get("finish_reason") == "content_filter" else choice["message"]
        text, thinking, refusal = _content(message.get("content"))
        refusal = message.get("refusal") or refusal
        reasoning = message.get("reasoning_content") or message.get("reasoning") or thinking
        finish: FinishReason = "length" if choice.get("finish_reason") == "length" else "stop"
        if refusal or choice.get("finish_reason") == "content_filter":
            finish = "refusal"
        return Reply(
            text or str(refusal or ""),
            str(reasoning) if reasoning else None,
            finish,
            *token_counts(body.get("usage")),
            logprobs=_first_token_logprobs(choice.get("logprobs")),
        )
    except (LookupError, TypeError, AttributeError, ValueError):
        return ApiError(502, f"the response holds no completion: {one_line(body, 5000)}")


def token_counts(usage: Any) -> tuple[int | None, int | None]:
    counts = {name: n for name, n in usage.items() if isinstance(n, int)} if isinstance(usage, dict) else {}
    sent = counts.get("prompt_tokens", counts.get("input_tokens"))
    received = counts.get("completion_tokens", counts.get("output_tokens"))
    if sent is None or received is None:
        return None, None
    # Some providers bill reasoning without counting it as completion.
    return sent, max(received, counts.get("total_tokens", 0) - sent)


def retry_after(headers: Any) -> float | None:
    value = headers.get("retry-after", "")
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None


def no_reply(reason: object) -> Failure:
    return Failure("transport", one_line(reason))


def _content(content: Any) -> tuple[str, str, str]:
    """Text, thinking and refusal, from a string or a list of parts."""
    if not isinstance(content, list):
        return str(content or ""), "", ""
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in content]

    def joined(*types: str) -> str:
        chosen = [part for part in parts if part.get("type", "text") in types]
        return "".join(_content(part.get("text") or part.get(str(part.get("type"))))[0] for part in chosen)

    return joined("text", "output_text"), joined("thinking", "reasoning"), joined("refusal")


def _first_token_logprobs(logprobs: Any) -> dict[str, float] | None:
    if not logprobs or not logprobs.get("content"):
        return None
    first = logprobs["content"][0]
    entries = sorted([first, *(first.get("top_logprobs") or ())], key=lambda entry: entry["logprob"])
    return {entry["token"]: max(float(entry["logprob"]), -9999.0) for entry in entries}


def read_picture(body: Any) -> Reply | ApiError:
    if isinstance(body, dict) and body.get("error"):
        return ApiError.inside(body["error"])
    try:
        drawn = body["data"][0]
        if drawn.get("url") and not drawn.get("b64_json"):
            raise RunStopped("the images API returns links, which are not followed: use one that returns b64_json")
        picture = pybase64.b64decode(drawn["b64_json"])
        images.open_within_limits(picture).load()
    except (LookupError, TypeError, AttributeError, ValueError, OSError) as error:
        return ApiError(502, f"the response holds no picture ({error!r})")
    sent, received = token_counts(body.get("usage"))
    return Reply("", input_tokens=sent, output_tokens=received, picture=picture)
