"""The rows, their orders and splits, and the folder that holds them."""

import base64
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from coherence_eval import reward
from coherence_eval.store.lock import Lock
from coherence_eval.training.sampling import held_out
from tests.support.clones import make_clone
from tests.support.data import make_dataset, read_json, read_lines, write_lines
from tests.support.exports import FORMATS, MARKERS, files_in, ids_in, key_of, prompt_of, rows_in


def sent(seen):
    texts = "".join(part.get("text", "<image>") for part in seen.parts).split("<image>")
    return texts, [base64.b64decode(url.partition(",")[2]) for url in seen.urls]


@pytest.mark.parametrize(
    ("format", "flags"),
    [
        ("trl", ()),
        ("verl", ("--max-pixels", 400)),
        ("sharegpt", ("--prompt", "own.jinja", "--limit", 2)),
        ("trl", ("--official", "clone")),
        ("trl", ("--shuffles", 1)),
    ],
)
def test_a_row_has_the_prompt_and_the_pixels_that_run_sends(export, run, server, data, format, flags):
    Path("own.jinja").write_text("Sort {{ pictures }} for {{ article }}")
    make_clone("coherence", Path("clone"))
    Image.new("RGBA", (40, 30), (200, 0, 0, 90)).save(data / "images/cooking-0/0.png")
    server.respond = lambda seen: "[0, 1, 2]"
    assert (run(*flags).code, export(*flags, format=format).code) == (0, 0)
    assert sorted(map(prompt_of, rows_in())) == sorted(map(sent, server.seen))


@pytest.mark.parametrize("format", FORMATS)
def test_each_shuffle_is_a_new_order_whose_answer_restores_the_article(export, data, format):
    assert export("--shuffles", 8, format=format).code == 0
    originals = {row["data_id"]: row for row in read_lines(data / "jsonl/cooking.jsonl")}
    for row in rows_in():
        true = [(data / f"images/{key_of(row)}/{index}.png").read_bytes() for index in originals[key_of(row)]["answer"]]
        assert [Path(row["images"][index]).read_bytes() for index in row["answer"]] == true
        target = {
            "trl": lambda row: row["completion"][0]["content"][0]["text"],
            "verl": lambda row: row["reward_model"]["ground_truth"],
            "sharegpt": lambda row: row["conversations"][1]["value"],
        }
        assert reward(target[format](row), row["answer"]) == 1
    assert Counter(ids_in()) == dict.fromkeys(originals, 8)
    assert len({tuple(row["answer"]) for row in rows_in()[:6]}) == 6


def test_the_seed_alone_decides_the_orders(export):
    results = []
    for seed in (0, 1, 0):
        export("--shuffles", 3, "--seed", seed)
        results.append(Path("out/train.jsonl").read_bytes())
    assert results[0] == results[2] != results[1]


@pytest.mark.parametrize("format", FORMATS)
def test_the_folder_holds_its_pictures_under_absolute_paths(export, data, tmp_path, format):
    export(format=format)
    shutil.rmtree(data)
    paths = {Path(path) for row in rows_in() for path in row["images"]}
    assert len(paths) == 9
    assert paths == set((tmp_path / "out/images").glob("*/*"))


@pytest.mark.parametrize("format", FORMATS)
def test_a_marker_in_an_article_stays_text(export, edit, format):
    edit(0, f"{MARKERS} <img>a.png</img> <div> a<b \ud800", title="<<image>image>")
    assert export(format=format).code == 0
    texts, pictures = prompt_of(rows_in()[0])
    assert len(texts) == len(pictures) + 1 == 4
    assert [marker for marker in [*MARKERS.split(), "<img>"] if marker in texts[0]] == []
    assert MARKERS in texts[0].replace("\u200b", "")
    assert "<div> a<b \ufffd\n[IMAGE_PLACEHOLDER]" in texts[0]


def test_a_part_for_trl_has_no_empty_key(export):
    export()
    assert {tuple(part) for part in rows_in()[0]["prompt"][0]["content"]} == {("type", "text"), ("type",)}


@pytest.mark.parametrize(
    ("format", "setting"),
    [("trl", "max_length=None or at least 15360"), ("verl", "max_prompt_length=15360"), ("sharegpt", "cutoff_len")],
)
def test_it_names_the_longest_prompt_and_the_setting_to_raise(export, edit, data, format, setting):
    edit(1, "word " * 8000)
    Image.new("RGB", (1120, 1120)).save(data / "images/cooking-1/0.png")
    out = export(format=format).out
    tokens = read_json("out/export-report.json")["longest_prompt"]["estimated_tokens"]
    assert 10_000 + 1600 < tokens < 10_000 + 1600 + 300
    assert f"Longest prompt: about {tokens:,} tokens (cooking-1)" in out
    assert setting in out


def test_validation_keeps_a_documents_items_and_their_shuffles_together(export, tmp_path):
    source = make_dataset(tmp_path / "parts", 20)
    rows = read_lines(path := source / "jsonl/cooking.jsonl")
    write_lines(path, [row | {"url_id": number % 10} for number, row in enumerate(rows)])
    assert export("--validation", 0.2, "--shuffles", 2, format="sharegpt", source=source).code == 0
    train, validation = (Counter(key[-1] for key in ids_in(split=split)) for split in ("train", "validation"))
    assert (list(train.values()), list(validation.values())) == ([4] * 8, [4] * 2)
    assert read_json("out/dataset_info.json")["validation"]["file_name"] == "validation.jsonl"


@settings(max_examples=50)
@given(st.lists(st.integers(1, 30), min_size=2, max_size=20), st.floats(0.001, 0.999), st.integers())
def test_a_split_leaves_no_side_empty_and_is_within_a_document_of_its_share(sizes, share, seed):
    documents = [str(number) for number, size in enumerate(sizes) for _ in range(size)]
    chosen = held_out(documents, share, seed)
    assert 0 < len(chosen) < len(sizes)
    assert abs(sum(document in chosen for document in documents) - share * len(documents)) <= max(sizes)


def test_invalid_rows_and_damaged_pictures_are_named_and_the_rest_is_exported(export, edit, data):
    edit(0, answer=[0, 0, 1])
    Image.effect_noise((64, 64), 50).convert("RGB").save(damaged := data / "images/cooking-1/0.png")
    damaged.write_bytes(damaged.read_bytes()[:200] + damaged.read_bytes()[-12:])
    result = export()
    assert (result.code, ids_in()) == (1, ["cooking-2"])
    assert "cooking.jsonl:1: answer must" in result.err
    assert f"cooking.jsonl:2: {damaged}" in result.err


def test_a_validation_split_is_never_left_empty(export, data):
    export("--validation", 0.3)
    (data / f"images/{ids_in(split='validation')[0]}/0.png").unlink()
    assert "no item could be exported for validation" in export("--validation", 0.3).err


def test_the_rows_are_not_written_among_the_data_files(cli, data):
    assert "would be mixed" in cli("export", data, "--format", "trl", "--output", data / "jsonl").err


def test_an_export_replaces_an_earlier_one_and_nothing_else(export):
    export("--validation", 0.3, format="sharegpt")
    (own := next(Path("out/images").iterdir()) / "mine.png").write_text("mine")
    Path("out/.exporting/images").mkdir(parents=True)
    assert export("--limit", 1, format="verl").code == 0
    left = {os.path.relpath(path) for path in (own, *rows_in()[0]["images"])}
    assert set(files_in()) - left == {"out/train.parquet", "out/export-report.json", "out/.export.lock"}
    assert left <= set(files_in())


@pytest.mark.parametrize("name", ["train.jsonl", "dataset_info.json", "images", "export-report.json"])
def test_a_file_that_export_did_not_make_is_never_replaced(export, name):
    write_lines(Path("out", name), ["mine"])
    result = export()
    assert (result.code, files_in()) == (2, {f"out/{name}": b'"mine"\n'})
    assert f"{name} was not made by export" in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--validation", 10), "a share below 1"),
        (("--validation", 0.5, "--limit", 1), "one document"),
        (("--shuffles", 0), "--shuffles must be above 0"),
        (("--shuffles", 10**9), "at most 1,000"),
        (("--images-root", "nowhere"), "no item could be exported"),
        (("--exclude", "nowhere"), "--exclude nowhere: no coherence data"),
        (("--exclude", "data"), "nothing is left to export"),
    ],
)
def test_a_refused_export_leaves_the_earlier_one(export, flags, message):
    export()
    before, result = files_in(), export(*flags)
    assert (result.code, files_in()) == (2, before)
    assert message in result.err


def test_two_exports_do_not_write_one_folder(export):
    export()
    (lock := Lock(Path("out/.export.lock"))).acquire(Path("out"))
    assert "another process is writing" in export().err
    lock.release()
