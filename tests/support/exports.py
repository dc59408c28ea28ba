"""Reading an exported folder back."""

import re
from pathlib import Path

from tests.support.data import read_lines

FORMATS = ("trl", "verl", "sharegpt")
MARKERS = "<image> <video> <audio> <|image_pad|> <|im_end|> <start_of_image> <end_of_utterance> [IMG] {{image}} <bbox>"


def rows_in(folder="out", split="train"):
    if (parquet := Path(folder, f"{split}.parquet")).exists():
        import pyarrow.parquet

        return pyarrow.parquet.read_table(parquet).to_pylist()
    return read_lines(Path(folder, f"{split}.jsonl"))


def ids_in(folder="out", split="train"):
    return list(map(key_of, rows_in(folder, split)))


def key_of(row):
    domain, key = row["id"].split("/")
    assert domain == "cooking"
    return key


def prompt_of(row):
    """The texts around its pictures, and each picture's bytes."""
    content = row["conversations"][0]["value"] if "conversations" in row else row["prompt"][0]["content"]
    text = content if isinstance(content, str) else "".join(part.get("text", "<image>") for part in content)
    return re.split("<image>|<video>|<audio>", text), [Path(path).read_bytes() for path in row["images"]]


def files_in(folder="out"):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
