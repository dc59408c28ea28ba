"""The same requests as a task of Inspect AI, run in that library's own environment."""

import json
from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText
from inspect_ai.scorer import match
from inspect_ai.solver import generate


@task  # type: ignore[untyped-decorator]
def arrangement(data: str) -> Any:
    samples = []
    for path in sorted(Path(data).glob("jsonl/*.jsonl")):
        for row in map(json.loads, path.read_bytes().splitlines()):
            content = [
                ContentText(text=part["content"])
                if part["type"] == "text"
                else ContentImage(image=f"{data}/images/{part['image_path']}")
                for part in row["content"]
            ]
            samples.append(
                Sample(input=[ChatMessageUser(content=content)], target=str(row["answer"]), id=row["data_id"])
            )
    return Task(dataset=samples, solver=generate(), scorer=match())
