"""Compares each sample with what convert-samples.ts made of it, both as pyarrow reads them.

Usage: compare-samples.py <samples folder> <output folder>
"""

import re
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

REFUSED = re.compile(r"corrupt.*checksum|\.encrypted$")
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
DAY = 86_400 * 10**9
# The ids of the two older interval types, whose values pyarrow can compare but not give.
OPAQUE = (21, 22)
types = pa.types


def read_arrow(path):
    data = path.read_bytes()
    reader = pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream
    return reader(data).read_all()


def read_parquet(path):
    if path.name != "int96_from_spark.parquet":
        return pq.ParquetFile(path).read()
    # pyarrow misreads this file's last row in every unit, so that value is the one that Spark was given.
    column = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()["a"]
    return pa.table({"a": pa.array([*column.cast(pa.int64()).to_pylist()[:-1], 9089380393200000000], column.type)})


def temporal_values(array):
    """As whole nanoseconds, which Python's own types would round or refuse."""
    kind = array.type
    if types.is_date(kind):
        label, scale = "date", DAY if types.is_date32(kind) else NANOSECONDS["ms"]
    else:
        label = "time" if types.is_time(kind) else (kind.id, bool(getattr(kind, "tz", None)))
        scale = NANOSECONDS[kind.unit]
    counts = array.view(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
    return [None if count is None else (label, count * scale) for count in counts]


def union_values(array):
    members = {code: (index, values(array.field(index))) for index, code in enumerate(array.type.type_codes)}
    places = array.offsets.to_pylist() if array.type.mode == "dense" else range(len(array))
    chosen = (members[code] for code in array.type_codes.to_pylist())
    return [(index, member[place]) for (index, member), place in zip(chosen, places)]


def nested_values(array):
    kind = array.type
    if types.is_struct(kind):
        fields = [(field.name, values(array.field(index))) for index, field in enumerate(kind)]
        return [[(name, column[row]) for name, column in fields] for row in range(len(array))]
    if types.is_map(kind):
        entries = list(zip(values(array.keys), values(array.items)))
        offsets = array.offsets.to_pylist()
        return [entries[start:end] for start, end in zip(offsets, offsets[1:])]
    return [values(row.values) if row.is_valid else None for row in array]


def values(array):
    """Plain values that are equal exactly when the data is, however it is laid out."""
    kind = array.type
    if len(array) == 0:
        # pyarrow crashes on the buffers of an empty union.
        return []
    if isinstance(kind, pa.BaseExtensionType):
        return values(array.storage)
    if types.is_dictionary(kind):
        entries = values(array.dictionary)
        return [None if index is None else entries[index] for index in array.indices.to_pylist()]
    if types.is_run_end_encoded(kind):
        runs, ends = values(array.values), array.run_ends.to_pylist()
        rows = [value for value, start, end in zip(runs, [0, *ends], ends) for _ in range(start, end)]
        return rows[array.offset : array.offset + len(array)]
    if types.is_union(kind):
        return union_values(array)
    if types.is_nested(kind):
        validity = array.is_valid().to_pylist()
        return [value if is_valid else None for value, is_valid in zip(nested_values(array), validity)]
    if types.is_temporal(kind) and not types.is_interval(kind):
        return temporal_values(array)
    if types.is_floating(kind):
        # As text, NaN equals itself and the two zeros differ.
        return [None if value is None else float(value).hex() for value in array.to_pylist()]
    return array.to_pylist()


def difference(original, converted):
    if original.column_names != converted.column_names:
        return f"the columns are {converted.column_names}, not {original.column_names}"
    for name, *columns in zip(original.column_names, original.columns, converted.columns):
        if columns[0].type.id in OPAQUE:
            if not columns[0].equals(columns[1]):
                return f"{name} differs"
            continue
        expected, found = ([value for chunk in column.chunks for value in values(chunk)] for column in columns)
        if len(expected) != len(found):
            return f"{name} has {len(found)} rows, not {len(expected)}"
        for row, pair in enumerate(zip(expected, found)):
            if pair[0] != pair[1]:
                return f"{name} has {pair[1]!r} in row {row}, not {pair[0]!r}"
    return None


def problem_with(sample, output):
    if REFUSED.search(sample.name):
        return "it should have been refused" if output.exists() else None
    if not output.exists():
        return "it was not converted"
    read = read_arrow if sample.parent.name == "arrow" else read_parquet
    return difference(read(sample), read_arrow(output))


def main(samples, outputs):
    files = sorted(path for folder in ("arrow", "parquet") for path in (samples / folder).iterdir())
    problems = [(path, problem_with(path, outputs / path.parent.name / f"{path.name}.arrow")) for path in files]
    problems = [f"{path.parent.name}/{path.name}: {problem}" for path, problem in problems if problem]
    print(*problems, f"{len(files) - len(problems)} of {len(files)} samples are equal or rightly refused.", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
