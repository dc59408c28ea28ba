"""The short fields of a record. Skipping the long ones makes a scan several times quicker."""

from typing import Any

import msgspec

from coherence_eval.store.usage import Usage


class Brief(msgspec.Struct, gc=False):
    key: str | None = None
    status: str | None = None
    """None in another harness's record."""
    answer_hash: Any = None
    scores: dict[str, float] | None = None
    usage: Usage = Usage()
    failure: dict[str, Any] | None = None
    answer: Any = None
    prediction: Any = None
