"""A file of rows as JSON Lines or Parquet, written as they come."""

from pathlib import Path
from typing import Any

from coherence_eval.files import Json, json_line

_ROWS_AT_ONCE = 256


class RowFile:
    """It is not created before it has a row, since trainers refuse an empty file."""

    def __init__(self, path: Path) -> None:
        self.path, self.count = path, 0
        self._waiting: list[Json] = []
        self._parquet: Any = None

    def add(self, row: Json) -> None:
        self._waiting.append(row)
        self.count += 1
        if len(self._waiting) == _ROWS_AT_ONCE:
            self._flush()

    def close(self) -> None:
        if self._waiting:
            self._flush()
        if self._parquet:
            self._parquet.close()

    def _flush(self) -> None:
        rows, self._waiting = self._waiting, []
        if self.path.suffix != ".parquet":
            with self.path.open("ab") as file:
                file.writelines(map(json_line, rows))
            return
        import pyarrow
        import pyarrow.parquet

        table = pyarrow.Table.from_pylist(rows)
        self._parquet = self._parquet or pyarrow.parquet.ParquetWriter(self.path, table.schema)
        self._parquet.write_table(table)
