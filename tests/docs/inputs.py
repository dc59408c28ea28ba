"""What the docs assume that a reader has: data, earlier results and files, and a model that replies."""

import json
import re
import shutil
from pathlib import Path

from coherence_eval import evaluate
from tests.docs.pages import blocks
from tests.support.clones import make_clone
from tests.support.data import DOMAINS, ROOT, SAMPLE, draw, make_dataset, write_lines
from tests.support.protocols import gemini_parts, inline
from tests.support.quizzes import MAKERS, choice_row, write_table
from tests.support.scripted_runs import TYPES, verdict_of
from tests.support.siblings import STORY, VERDICTS, make_sibling, png, studio

_REPLIES = {
    "primary_error_type": verdict_of(TYPES[0]),
    '"Rating"': VERDICTS["alignmmbench"],
    "### Feedback": VERDICTS["mmie"],
    '"Score:"': VERDICTS["interleavedbench"],
    '"Option:"': "Option: B",
    '"Match: yes"': "Match: yes",
    "<picture>": STORY,
    "<conclusion>": "<conclusion>B</conclusion>",
    "Yes or No": "Yes",
    "IMAGE_PLACEHOLDER": "[1, 2, 0]",
}
"""By a phrase of the prompt, since the docs call their models anything."""
_SUITE = """
[defaults]
input_price = 1
output_price = 4
[[models]]
model = "api:released"
[[models]]
model = "api:new"
"""
_PRICES = {"input_price": 1, "output_price": 4}
BENCHMARKS = ("coherence", *VERDICTS, *MAKERS)


def respond(seen):
    if "/images/" in seen.path:
        return studio("mmie")(seen)
    if "-image:" in seen.path:
        return gemini_parts(seen, "First step.", inline(png("red")))
    return next((reply for phrase, reply in _REPLIES.items() if phrase in seen.text), "Answer: B")


def make_benchmark(name, folder):
    if name == "coherence":
        return make_dataset(folder, 3, DOMAINS[:2])
    return MAKERS[name](folder) if name in MAKERS else make_sibling(name, folder, 3)


def _datasets(*names):
    for name in {"coherence", *names}:
        if not Path("datasets", "jsonl" if name == "coherence" else name).exists():
            make_benchmark(name, Path("datasets", "" if name == "coherence" else name))


def _run(tag, benchmark="coherence", **options):
    _datasets(benchmark)
    evaluate("datasets", f"api:{tag}", benchmark=benchmark, quiet=True, **_PRICES | options)


def _results(path, page):
    """results/TAG[/BENCHMARK], or two checkpoints for the bare folder."""
    if path.parts[1:]:
        _run(*path.parts[1:3])
    else:
        for step in (1, 2):
            _run(f"step-{step}", step=step)


def _documents(path, page):
    path.mkdir()
    for number, picture in enumerate(sorted(SAMPLE.glob("images/*/*"))[:6]):
        shutil.copy(picture, path / picture.name)
        with open(path / f"{number // 3}.md", "a") as document:
            document.write(f"Do thing number {number}, slowly.\n\n![]({picture.name})\n\n")


def _suite(path, page):
    """The repository's or the page's own, without the models that need a GPU; or else one on all the data here."""
    data = [(name, "datasets") for name in BENCHMARKS if name == "coherence" or Path("datasets", name).exists()]
    data += [("choice", table.name) for table in Path().glob("*.tsv")]
    ours = _SUITE + "".join(f'[[benchmarks]]\nname = "{name}"\ndata = "{at}"\n' for name, at in data)
    shown = next((block for block in blocks(page, "toml") if "[[models]]" in block), ours)
    tables = re.split(r"(?m)^(?=\[)", (ROOT / path).read_text() if (ROOT / path).exists() else shown)
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(table for table in tables if not re.search(r'"(vllm|transformers):', table)))


def _from_page(language, phrase, otherwise=None):
    """The page's code block with this phrase, and the pictures that it names."""

    def make(path, page):
        text = next((block for block in blocks(page, language) if phrase in block), otherwise)
        assert text, f"{page.name} no longer shows {path}"
        path.write_text(text)
        for picture in re.findall(r"\w+\.png", text):
            draw(path.parent / picture)

    return make


def _mmie_answers(path, page):
    content = [{"text": "Look.", "image": draw(Path("kite.png")).name}]
    path.write_text(json.dumps([{"id": "SA_1", "question": content, "answer": content, "gt_answer": content}]))


def _rows(*rows):
    return lambda path, page: write_table(path, rows, ",") if path.suffix == ".csv" else write_lines(path, rows)


_MAKERS = {
    r"results(/[\w.-]+){0,2}": _results,
    r"docs|my-documents": _documents,
    r"\.\./[\w-]+": lambda path, page: make_clone(path.name.lower(), path),
    r".*\.toml": _suite,
    r".*\.tsv": lambda path, page: write_table(path, [choice_row(1), choice_row(2)]),
    r"counting\.py": _from_page("python", "class Counting"),
    r"counting\.jsonl": _from_page("json", '"count"'),
    r"model\.py": _from_page("python", "def answer", "def answer(chats):\n    return ['So.'] * len(chats)"),
    r"quiz\.csv": _from_page("csv", "question"),
    r"published\.csv": _from_page("csv", "metric", "model,group,metric,value\nOther,overall,exact,61.5"),
    r"predictions\.jsonl": _rows(
        *({"data_id": f"{d}-{n}", "raw_output": "[1, 2, 0]"} for d in DOMAINS[:2] for n in range(3))
    ),
    r"answers\.jsonl": _rows(*({"question_id": f"{n // 2:08}-{n % 2}", "predict": "三只。"} for n in range(3))),
    r"answers\.json": _mmie_answers,
    r"scores\.csv": _rows(*({"judge": n, "human": n + 1} for n in range(1, 5))),
    r"judged\.jsonl|human\.csv": _rows(*({"id": n, "score": n} for n in range(1, 5))),
}
"""How to make each file that a command reads and no earlier command on its page wrote."""


def provide(words, page):
    """Makes the inputs that a command's words name."""
    for before, word in zip(["", *words], words, strict=False):
        word = re.sub(r"^(?:python:)?(.*\.py):\w+$", r"\1", word)
        if before == "--baseline" and "/" not in word:
            word = f"results/{word}"
        if before.startswith("--output") or (path := Path(word)).exists():
            continue
        for make in (make for pattern, make in _MAKERS.items() if re.fullmatch(pattern, word)):
            make(path, page)
    suites = [Path(word).read_text() for word in words if word.endswith(".toml")]
    named = re.findall(r"[\w-]+", " ".join([*words, *suites]))
    if "datasets" in named and "download" not in words:
        _datasets(*set(BENCHMARKS).intersection(named))
    if "--task" in words and (task := words[words.index("--task") + 1]) in BENCHMARKS:
        _run("step-1", task)
