"""Opens the files of spill-samples.ts with pyarrow, and validates every run in full.

Usage: python .ci/validate-spills.py <folder>
"""

import json
import sys
from decimal import Context
from pathlib import Path

import pyarrow as pa

END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read_runs(path):
    """A spill file is one IPC stream after another."""
    contents = path.read_bytes()
    # pyarrow takes the end of a file for the end of a stream.
    if not contents.endswith(END_OF_STREAM):
        sys.exit(f"{path.name}: the last run has no end-of-stream marker")
    source = pa.BufferReader(contents)
    while source.tell() < source.size():
        table = pa.ipc.open_stream(source).read_all()
        table.validate(full=True)
        yield table


def stored_values(column):
    """Gives the values as they were spilled, and the function that reads an expected one."""
    kind = column.type
    if pa.types.is_decimal(kind):
        exact = Context(prec=kind.precision)
        return [v if v is None else int(v.scaleb(kind.scale, exact)) for v in column.to_pylist()], int
    if pa.types.is_temporal(kind):
        return column.cast(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist(), int
    if pa.types.is_integer(kind):
        return column.to_pylist(), int
    if pa.types.is_floating(kind):
        return column.to_pylist(), float
    return column.to_pylist(), str.encode if pa.types.is_binary(kind) else str


def check_values(table, columns):
    if table.column_names != list(columns):
        sys.exit(f"none: the columns are {table.column_names}")
    for name, texts in columns.items():
        values, parse = stored_values(table[name])
        if values != [text if text is None else parse(text) for text in texts[: table.num_rows]]:
            sys.exit(f"none: column {name} has other values than were spilled")


def count_encoded_rows(table):
    """Each encoded batch is one binary value, which starts with its row count."""
    return sum(int.from_bytes(batch[:4], "little") for batch in table["batch"].to_pylist())


def main(folder):
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    for setting in expected["settings"]:
        runs = list(read_runs(folder / f"{setting}.arrows"))
        rows = [run.num_rows if setting == "none" else count_encoded_rows(run) for run in runs]
        if rows != expected["runs"]:
            sys.exit(f"{setting}: the runs have {rows} rows, not {expected['runs']}")
        if setting == "none":
            for run in runs:
                check_values(run, expected["columns"])
        print(f"{setting}: {len(runs)} runs are valid in pyarrow {pa.__version__}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
