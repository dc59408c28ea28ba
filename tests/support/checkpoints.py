"""Many stored runs, made quickly from one real one by rewriting its scores."""

import re
import shutil
from pathlib import Path

from coherence_eval import evaluate
from tests.support.data import DOMAINS, make_dataset, read_json, read_lines, write_lines
from tests.support.tables import change_manifests

ITEMS = 40


def make_template(folder, items=ITEMS):
    data = make_dataset(folder / "data", items // 2, DOMAINS[:2])
    evaluate(data, "baseline:identity", output_dir=folder, tag="template", quiet=True)
    return folder / "template"


def checkpoint(template, folder, right, *, unseen=(), items=None, **scores):
    """Items are numbered across the domains, and `right` has those with an exact answer.

    The other scores follow Exact, unless given as a function of the number. `items` narrows the selection.
    """
    folder, number = shutil.copytree(template, Path(folder)), 0
    change_manifests(folder, tag=folder.name)
    for path in sorted(folder.glob("*.jsonl")):
        records = dict(enumerate(read_lines(path), number))
        number += len(records)
        chosen = {at: record for at, record in records.items() if items is None or at in items}
        for at, record in chosen.items():
            record["scores"] = dict.fromkeys(record["scores"], float(at in right))
            record["scores"] |= {name: score(at) for name, score in scores.items()}
        write_lines(path, [record for at, record in chosen.items() if at not in unseen])
        manifest = read_json(manifest_path := path.with_name(f"{path.name}.manifest.json"))
        selected = {record["key"]: manifest["selected"][record["key"]] for record in chosen.values()}
        write_lines(manifest_path, [manifest | {"selected": selected}])
    return folder


def change_settings(folder, **settings):
    for path in Path(folder).glob("*.manifest.json"):
        manifest = read_json(path)
        write_lines(path, [manifest | {"settings": manifest["settings"] | settings}])


def ranked(out):
    """The cells of the rows of the last table in a text."""
    lines = out.rpartition("\n\n")[2].splitlines()[3:]
    return [re.split(r"\s{2,}", line) for line in lines if "  " in line]
