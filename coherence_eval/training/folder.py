"""The exported folder. An export is staged inside it, and replaces only what an earlier export made."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import xxhash

from coherence_eval.data.images import mime_type
from coherence_eval.data.readers import is_undecoded
from coherence_eval.files import Json, absolute, make_folder, write_json
from coherence_eval.problems import UsageError
from coherence_eval.store.lock import Lock

REPORT_NAME = "export-report.json"

_IMAGES = "images"
_NAMES = {_IMAGES, "dataset_info.json", "train.jsonl", "train.parquet", "validation.jsonl", "validation.parquet"}
_PICTURE = re.compile(r"[0-9a-f]{32}\.(?:jpg|png)")


class Folder:
    def __init__(self, output: Path) -> None:
        self.path = absolute(output)
        self.staging = self.path / ".exporting"
        if is_undecoded(str(self.path)):
            raise UsageError(f"the rows cannot hold the path {self.path}, which is not UTF-8: choose another --output")
        # Before any work is done, and again under the lock.
        self._names_made_before()

    @contextmanager
    def staged(self) -> Iterator[None]:
        make_folder(self.path)
        with Lock(self.path / ".export.lock").held(self.path, "wait for it, or choose another --output"):
            try:
                shutil.rmtree(self.staging, ignore_errors=True)  # A killed export leaves it behind.
                self.staging.mkdir()
                yield
            finally:
                shutil.rmtree(self.staging, ignore_errors=True)

    def add_picture(self, data: bytes) -> str:
        """Returns the path that it will have. The name comes from its bytes, so it gives no order away."""
        name = xxhash.xxh3_128_hexdigest(data) + (".png" if mime_type(data) == "image/png" else ".jpg")
        place = os.path.join(_IMAGES, name[:2], name)
        if not os.path.exists(staged := os.path.join(self.staging, place)):
            os.makedirs(os.path.dirname(staged), exist_ok=True)
            # Two threads may hold the same picture.
            with open(draft := f"{staged}.{uuid4().hex}", "wb") as file:
                file.write(data)
            os.replace(draft, staged)
        return os.path.join(self.path, place)

    def publish(self, report: Json) -> None:
        """Rows go first and come back last, so that none ever names a picture that is absent."""
        earlier, names = self._names_made_before(), {path.name for path in self.staging.iterdir()}
        write_json(self.path / REPORT_NAME, {"files": sorted(earlier | names)})
        for name in earlier - {_IMAGES}:
            (self.path / name).unlink(missing_ok=True)
        for shard in (self.path / _IMAGES).glob("??/"):
            for picture in shard.iterdir():
                is_wanted = os.path.exists(self.staging / _IMAGES / shard.name / picture.name)
                if _PICTURE.fullmatch(picture.name) and not is_wanted:
                    picture.unlink()
            with suppress(OSError):  # It still holds something.
                shard.rmdir()
        for shard in (self.staging / _IMAGES).iterdir():
            (target := self.path / _IMAGES / shard.name).mkdir(parents=True, exist_ok=True)
            for name in os.listdir(shard):
                shutil.move(os.path.join(shard, name), os.path.join(target, name))
        for name in names - {_IMAGES}:
            (self.staging / name).replace(self.path / name)
        write_json(self.path / REPORT_NAME, report | {"files": sorted(names)})

    def _names_made_before(self) -> set[str]:
        """Refuses a folder where something else has a name that an export uses."""
        listed = set()
        with suppress(OSError, ValueError, KeyError, TypeError):
            listed = {REPORT_NAME, *json.loads((self.path / REPORT_NAME).read_bytes())["files"]}
        for name in sorted({REPORT_NAME, *_NAMES} - listed):
            if os.path.lexists(self.path / name):
                raise UsageError(f"{self.path / name} was not made by export: move it, or choose another --output")
        return listed & _NAMES
