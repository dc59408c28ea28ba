"""Suite files for tests."""

import json
from pathlib import Path


def _value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_value(one)}" for key, one in value.items()) + "}"
    return json.dumps(value, default=str, ensure_ascii=False)


def write_suite(models, benchmarks, path="suite.toml", **defaults):
    tables = [("[defaults]", defaults), *(("[[benchmarks]]", one) for one in benchmarks)]
    tables += [("[[models]]", one) for one in models]
    lines = (line for heading, table in tables for line in (heading, *(f"{k} = {_value(v)}" for k, v in table.items())))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def row_of(table, name):
    """The cells of one row of a printed table."""
    (line,) = (line for line in table.splitlines() if line.startswith(f"{name}  "))
    return [cell.strip() for cell in line.split("  ") if cell.strip()][1:]


LOGGED_MODEL = """
import os
import weakref
from pathlib import Path

NAME = Path(__file__).parent.name


def note(*words):
    with open("model.log", "a") as log:
        print(*words, file=log)


def answer(conversations, max_tokens):
    note("ask", NAME, max_tokens)
    return ['{"Rating": 7} [0, 1, 2]'] * len(conversations)


note("load", NAME)
weakref.finalize(answer, os.write, os.open("model.log", os.O_WRONLY | os.O_APPEND), f"free {NAME}\\n".encode())
"""


def make_logged_model(folder):
    """A function that writes to ./model.log when it is loaded, asked and freed."""
    Path(folder).mkdir(parents=True)
    Path(folder, "model.py").write_text(LOGGED_MODEL)
    return f"python:{folder}/model.py:answer"


def model_log():
    return Path("model.log").read_text().splitlines()
