"""The rows of a Parquet file. Its pictures stay in it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import Any

from coherence_eval.data.readers import Fault, Rows
from coherence_eval.data.tables.cells import InPlace, column_name
from coherence_eval.data.tables.storage import BLOCK_BYTES, OpenFile, Storage
from coherence_eval.files import Json
from coherence_eval.problems import needs_extra, one_line

with needs_extra("parquet"):
    import pyarrow.parquet

    from coherence_eval.data.tables.parquet_column import ParquetColumn, Place, can_walk

_DAMAGE = (pyarrow.ArrowException, OSError, ValueError, LookupError, RecursionError)
_BATCH_ROWS = 32


def column_names(path: Path) -> list[str]:
    with suppress(*_DAMAGE):
        return list(map(column_name, pyarrow.parquet.read_schema(path).names))
    return []


def parquet_rows(path: Path, file: OpenFile, storage: Storage, picture_columns: Collection[str]) -> Rows:
    """Each with its number, from 1."""
    try:
        parquet = pyarrow.parquet.ParquetFile(path, buffer_size=BLOCK_BYTES, pre_buffer=False)
    except _DAMAGE as error:
        yield Fault(path, 1, f"not a whole Parquet file ({one_line(error, 120)}): download or write it again")
        return
    with parquet:
        last, ranges = 0, _ranges(parquet)
        for group in range(parquet.num_row_groups):
            number, last = last + 1, last + parquet.metadata.row_group(group).num_rows
            try:
                for row in _group_rows(parquet, group, file, storage, picture_columns) if number <= last else ():
                    yield number, {name: ids[number - 1] for name, ids in ranges.items()} | row
                    number += 1
            except _DAMAGE as error:
                yield Fault(path, number, f"the rows from this one to {last} are damaged ({one_line(error, 120)})")


def _ranges(parquet: Any) -> dict[str, range]:
    """pandas stores an index that counts up as its ends alone."""
    indices = (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    named = (one for one in indices if isinstance(one, dict) and one["name"])
    found = {str(one["name"]): range(one["start"], one["stop"], one["step"]) for one in named}
    return {name: ids for name, ids in found.items() if len(ids) == parquet.metadata.num_rows}


def _group_rows(
    parquet: Any, group: int, file: OpenFile, storage: Storage, pictures: Collection[str]
) -> Iterator[Json]:
    metadata = parquet.metadata.row_group(group)
    leaves = [(parquet.schema.column(index), metadata.column(index)) for index in range(metadata.num_columns)]
    walked, others = {}, []
    for name in parquet.schema_arrow.names:
        own = [(leaf, chunk) for leaf, chunk in leaves if leaf.path == name or leaf.path.startswith(f"{name}.")]
        if column_name(name) not in pictures:
            others += [] if any(_is_binary(leaf) and leaf.path != name for leaf, _ in own) else [name]
        elif all(can_walk(chunk) for _, chunk in own):
            walked[name] = _cells(own, file, storage)
        else:
            others.append(name)
    batches = parquet.iter_batches(_BATCH_ROWS, [group], others, use_threads=False)
    rows = (row for batch in batches for row in batch.to_pylist()) if others else repeat(Json(), metadata.num_rows)
    for row, *cells in zip(rows, *walked.values(), strict=True):
        yield row | dict(zip(walked, cells, strict=True))


def _cells(leaves: list[tuple[Any, Any]], file: OpenFile, storage: Storage) -> Iterator[list[Any]]:
    """For each row its values, or where the column holds structs such as the Hub's {bytes, path}, those."""

    def value(leaf: Any, place: Place | None) -> InPlace | str | None:
        if not place or not place[2]:
            return None
        if _is_binary(leaf):
            return InPlace(storage.token(*place))
        return b"".join(storage.skimmed(*place)).decode(errors="surrogateescape")

    columns = [ParquetColumn(file, storage, leaf, chunk).rows() for leaf, chunk in leaves]
    for row in zip(*columns, strict=True):
        structs = (
            {leaf.name: value(leaf, place) for (leaf, _), place in zip(leaves, places, strict=True)}
            for places in zip(*row, strict=True)
        )
        yield [struct if len(struct) > 1 else struct.popitem()[1] for struct in structs]


def _is_binary(leaf: Any) -> bool:
    return bool(leaf.physical_type == "BYTE_ARRAY" and leaf.logical_type.type == "NONE")
