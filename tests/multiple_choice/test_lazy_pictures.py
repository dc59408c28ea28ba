"""Pictures stay in their table until they are needed."""

import base64
import os
import tracemalloc
from pathlib import Path
from random import Random

import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.benchmarks.base import Source
from coherence_eval.data.readers import Fault
from coherence_eval.data.spool import Spool
from coherence_eval.data.tables import storage
from coherence_eval.data.tables.snappy_page import SnappyPage
from coherence_eval.data.tables.table import Table
from coherence_eval.problems import RunStopped
from tests.support.data import write_lines
from tests.support.quizzes import write_parquet, write_table


def content(random, most=200_000):
    """In part compressible, so that Snappy uses each kind of element."""
    pieces = (random.randbytes(random.choice([1, 5, 70, 300, 9000])) * random.choice([1, 1, 40]) for _ in range(9))
    return b"".join(pieces)[: random.randint(1, most)]


def pictures_of(path, *columns):
    table = Table(Source(Path(path), Path()), columns)
    return [[table.with_pictures(row)[name] for name in columns] for _, row in table.rows()]


def spooled(data):
    (spool := Spool()).add(data)
    return spool


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "brotli", "lz4"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False, "row_group_size": 7},
        {"data_page_version": "2.0", "write_batch_size": 3, "data_page_size": 1000, "dictionary_pagesize_limit": 10**5},
        {"data_page_version": "2.0", "use_dictionary": False, "write_page_checksum": True, "write_page_index": True},
        {"use_dictionary": False, "column_encoding": {"bare": "DELTA_LENGTH_BYTE_ARRAY"}, "version": "1.0"},
    ],
)
def test_parquet_gives_back_what_pyarrow_wrote(compression, options):
    random = Random(f"{compression}{options}")
    pool = [content(random, 30_000 if compression == "brotli" else 200_000) for _ in range(12)]
    cells = [[random.choices(pool, k=random.randint(0, most)) for most in (1, 1, 3)] for _ in range(20)]
    rows = [
        {
            "bare": next(iter(bare), None),
            "one": next(({"bytes": data, "path": "x.png"} for data in one), None),
            "many": [{"bytes": data, "path": None} for data in many] or random.choice([None, []]),
        }
        for bare, one, many in cells
    ]
    found = pictures_of(write_parquet("x.parquet", rows, compression=compression, **options), "bare", "one", "many")
    assert [[[picture.load() for picture in cell] for cell in row] for row in found] == cells


@pytest.mark.parametrize("seed", range(40))
def test_damage_to_a_parquet_file_is_a_fault_or_a_bad_picture(seed):
    random = Random(seed)
    rows = [{"id": str(number), "image": [{"bytes": content(random, 99), "path": "x"}]} for number in range(4)]
    data = bytearray((path := write_parquet("x.parquet", rows, row_group_size=2)).read_bytes())
    for _ in range(3):
        data[random.randrange(4, len(data) // 2)] = random.randrange(256)
    path.write_bytes(data)
    found = list(Table(Source(path, Path()), ["image"]).rows())
    assert len(found) == 4 or any(isinstance(one, Fault) for one in found)


@given(st.integers(0, 30), st.integers(0, 700_000), st.integers(0, 200_000))
def test_any_part_of_a_snappy_page(seed, offset, size):
    random = Random(seed)
    data = b"".join(content(random) for _ in range(5))
    packed = pyarrow.compress(data, "snappy", asbytes=True)
    assert SnappyPage(spooled(b"xx" + packed), 2, len(packed)).read(offset, size) == data[offset : offset + size]


def test_a_snappy_block_that_refers_to_the_one_before():
    data = Random(0).randbytes(2**16)
    packed = b"\x84\x80\x04" + b"\xf4\xff\xff" + data + b"\x0e\x10\x00"
    assert SnappyPage(spooled(packed), 0, len(packed)).read(2**16, 4) == data[-16:-12]


@given(st.lists(st.tuples(st.sampled_from([b"A", b"=", b"\t", b"\\n", "é".encode()]), st.integers(0, 1500))))
def test_skimming_loses_nothing(runs):
    text, kept = b"".join(piece * count for piece, count in runs), storage.Storage()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(storage, "BLOCK_BYTES", 1000)
        skimmed = b"".join(kept.skimmed(spooled(text), 0, len(text)))
    assert kept.expanded(skimmed) == text and b"A" * 1100 not in skimmed


@pytest.mark.parametrize("form", ["tsv", "jsonl", "parquet", "parquet with bytes"])
def test_a_table_is_read_without_holding_or_copying_its_pictures(form, monkeypatch):
    pictures = [Random(index).randbytes(10**6) for index in range(24)]
    cells = pictures if "bytes" in form else [base64.b64encode(one).decode() for one in pictures]
    write = {"tsv": write_table, "jsonl": write_lines}.get(form, write_parquet)
    path = write(Path("x"), [{"index": index, "image": cell} for index, cell in enumerate(cells)])
    added, add, arrow = [], Spool.add, pyarrow.proxy_memory_pool(usual := pyarrow.default_memory_pool())
    monkeypatch.setattr(Spool, "add", lambda spool, data: added.append(len(data)) or add(spool, data))
    import coherence_eval.data.tables.parquet  # noqa: F401

    pyarrow.set_memory_pool(arrow)
    tracemalloc.start()
    try:
        found = pictures_of(path, "image")
        peak = tracemalloc.get_traced_memory()[1] + arrow.max_memory()
    finally:
        tracemalloc.stop()
        pyarrow.set_memory_pool(usual)
    assert (peak < 8 * 10**6, sum(added) < 10**5) == (True, True)
    assert [row[0][0].load() for row in found] == pictures


def test_a_table_may_be_replaced_during_a_run_but_an_edit_stops_it():
    rows = [{"index": 1, "image": "QUJD" * 500}]
    (((replaced,),),), (((edited,),),) = (pictures_of(write_table(name, rows), "image") for name in ("a", "b"))
    os.replace(write_table("c", [{"index": 2}]), "a")
    write_table("b", rows * 2)
    assert replaced.load() == b"ABC" * 500
    with pytest.raises(RunStopped, match="changed while"):
        edited.load()
