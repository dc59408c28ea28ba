"""One scripted model for the authors' code and for ours, and pictures that programs read in different ways."""

import base64
import io
import json
import random
import threading
from collections import Counter

from PIL import Image, ImageOps

from tests.support.stand_ins import pixels

_TURNED = Image.Exif()
_TURNED[0x0112] = 6
AWKWARD = {
    "transparent.png": ("RGBA", {}),
    "rotated.jpg": ("RGB", {"exif": _TURNED}),
    "grey.jpg": ("L", {}),
    "palette.png": ("P", {"transparency": 3}),
    "plain.jpg": ("RGB", {"comment": "a comment"}),
    "plain.png": ("RGB", {}),
    "rotated.png": ("RGB", {"exif": _TURNED}),
    "keyed.png": ("RGB", {"transparency": (0, 0, 0)}),
    "grey_alpha.png": ("LA", {}),
    "deep.png": ("I;16", {}),
    "print.jpg": ("CMYK", {}),
    "frames.gif": ("P", {"save_all": True, "append_images": [Image.new("RGB", (60, 40), "red")]}),
    "transparent.webp": ("RGBA", {}),
}


def awkward_pictures(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, (mode, options) in AWKWARD.items():
        noise = random.Random(name).randbytes
        picture = Image.frombytes(mode, (60, 40), noise(60 * 40 * 4))
        if mode == "P":
            picture.putpalette(noise(768))
        picture.save(folder / name, **options)
    return list(AWKWARD)


def shown(seen, view=lambda picture: picture):
    """A request's texts and pixels in order. A server turns a picture as its EXIF tag says."""

    def read(part):
        if part["type"] != "image_url":
            return part[part["type"]]
        picture = Image.open(io.BytesIO(base64.b64decode(part["image_url"]["url"].partition(",")[2])))
        return pixels(view(ImageOps.exif_transpose(picture)))

    return [part for part in map(read, seen.parts) if part != ""]


def fields(seen, *but):
    return {name: value for name, value in seen.body.items() if name not in ("messages", *but)}


class Scripted:
    """The nth new request gets the nth script: one reply, or a list of them for its attempts, the last one repeated.

    Run the authors' code first, one request at a time. Ours then gets the same replies if it asks the same.
    """

    def __init__(self, server, scripts, content=shown):
        self._server, self._scripts, self._content = server, list(scripts), content
        self._places, self._attempts, self._asked, self._lock = {}, Counter(), [], threading.Lock()
        server.respond = self

    def __call__(self, seen):
        seen.content = self._content(seen)
        with self._lock:
            seen.place = self._places.setdefault(json.dumps(seen.content, sort_keys=True), len(self._places))
            self._attempts[seen.place] += 1
            self._asked.append(seen)
            script = self._scripts[seen.place % len(self._scripts)]
            return script[: self._attempts[seen.place]][-1] if isinstance(script, list) else script

    def take(self):
        """The requests so far, in the order of their scripts. Every script then starts again."""
        asked, self._asked, self._attempts = sorted(self._asked, key=lambda seen: seen.place), [], Counter()
        self._server.seen.clear()
        return asked


def contents(requests):
    return [seen.content for seen in requests]
