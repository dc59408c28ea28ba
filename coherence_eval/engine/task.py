"""What is asked about one item."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from coherence_eval.benchmarks.base import Call, Outcome, Replies
from coherence_eval.data import images
from coherence_eval.data.file_states import FileStates
from coherence_eval.files import Json, digest
from coherence_eval.messages import Picture


@dataclass(frozen=True)
class Hashes:
    item: str
    """Of all that a record depends on."""
    requests: Mapping[str, str] = field(default_factory=dict)
    """Of each call's request, which is all that a reply depends on."""
    pictures: Mapping[Picture, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    """One item's part in one phase."""

    calls: list[Call]
    basis: Any
    """Whatever else the record depends on, such as the right answer."""
    conclude: Callable[[Replies], Outcome]
    stored_basis: Callable[[Json], Any] = lambda record: None
    """The basis that a stored record was made on, as far as it shows that."""
    inputs: FileStates | None = None
    """Where the state of each picture's file is noted, before it is hashed."""

    @property
    def pictures(self) -> set[Picture]:
        return {picture for call in self.calls for picture in call.request.pictures}

    def hashes(self) -> Hashes:
        stat = self.inputs.stat if self.inputs else os.stat
        prints = {picture: images.fingerprint(picture, stat) for picture in self.pictures}
        shown, requests = self._shown(prints), {}
        for call, parts in zip(self.calls, shown, strict=True):
            request = call.request
            turns = [(message.role, len(message.parts)) for message in request.messages]
            requests[call.name] = digest(parts, turns, request.logprobs, request.schema, request.draw)
        return Hashes(digest(self.basis, shown), requests, prints)

    def format_1_hashes(self, hashes: Hashes, record: Json) -> set[str]:
        """The item hashes under which format 1 would have stored replies to these same requests.

        It knew a picture by its path's file alone. The record tells which answer was in the hash, if that has changed.
        """
        prints = {
            picture: known
            if picture.data is None
            else images.fingerprint(Picture(picture.path, None, picture.forbidden))
            for picture, known in hashes.pictures.items()
        }
        follows = "answer_hash" in record and isinstance(self.basis, list)
        earlier = [*self.basis[:1], record["answer_hash"]] if follows else self.stored_basis(record)
        return {digest(basis, self._shown(prints)) for basis in (self.basis, earlier)}

    def _shown(self, prints: Mapping[Picture, str]) -> list[list[Any]]:
        return [
            [[prints[part]] if isinstance(part, Picture) else part.text for part in call.request.parts]
            for call in self.calls
        ]
