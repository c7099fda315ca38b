"""Compares each NAME.source.EXTENSION in a folder with NAME.source, a Parquet file, as pyarrow reads both."""

import json
import math
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet


def unescape(text):
    return None if text is None else text.encode().decode("unicode_escape").encode("latin1")


def values_of(column, wanted):
    # In text formats, binary values are written with \xNN escapes.
    if pa.types.is_binary(wanted) and pa.types.is_string(column.type):
        return [unescape(text) for text in column.to_pylist()]
    return column.cast(wanted).to_pylist()


def read_as_text(schema, is_text):
    return pa.schema([field.with_type(pa.string()) if is_text(field.type) else field for field in schema])


def check_marks(path, schema, expected, fields):
    """Outside text, a row of nulls has one "", and no other row has any."""
    typed = [field.name for field in schema if not pa.types.is_string(field.type)]
    marks = [list(row.values()).count("") for row in fields.select(typed).to_pylist()]
    if typed and marks != [int(all(value is None for value in row.values())) for row in expected.to_pylist()]:
        sys.exit(f"{path.name} does not mark just its rows of nulls")


def read_csv(path, expected):
    parse = pa.csv.ParseOptions(
        delimiter="\t" if path.suffix == ".tsv" else ",", newlines_in_values=True, ignore_empty_lines=False
    )
    # pyarrow's vectorized scan misses quotes and delimiters just after a NUL, so another byte stands in for it.
    text = path.read_bytes().replace(b"\0", b"\1")

    def read(schema, is_quoted_null):
        convert = pa.csv.ConvertOptions(
            column_types=schema, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=is_quoted_null
        )
        return pa.csv.read_csv(pa.BufferReader(text), parse_options=parse, convert_options=convert)

    # "" is the empty string in text and null elsewhere, but pyarrow has one setting for all columns.
    schema = read_as_text(expected.schema, pa.types.is_binary)
    table, fields = read(schema, True), read(read_as_text(schema, lambda _: True), False)
    check_marks(path, schema, expected, fields)
    for index, field in enumerate(schema):
        if pa.types.is_string(field.type):
            table = table.set_column(index, field, fields[index])
    columns = [pa.compute.replace_substring(c, "\1", "\0") if pa.types.is_string(c.type) else c for c in table.columns]
    return pa.table(columns, names=table.column_names)


def read_ndjson(path, expected):
    if path.stat().st_size == 0:
        return expected.schema.empty_table()
    # JSON has no NaN or infinity, so those are strings, and pyarrow takes no column of both numbers and strings.
    mixed = [
        field.name
        for field in expected.schema
        if pa.types.is_floating(field.type)
        and not all(value is None or math.isfinite(value) for value in expected[field.name].to_pylist())
    ]
    schema = read_as_text(expected.drop_columns(mixed).schema, lambda t: pa.types.is_binary(t) or pa.types.is_date(t))
    options = pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore" if mixed else "error")
    table = pa.json.read_json(path, parse_options=options)
    columns = {name: table[name] for name in table.column_names}
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    for name in mixed:
        columns[name] = pa.array([None if row[name] is None else float(row[name]) for row in rows], expected[name].type)
    return pa.table({name: columns[name] for name in expected.column_names})


READERS = {
    ".arrow": lambda path, _: pa.ipc.open_file(path).read_all(),
    ".parquet": lambda path, _: pa.parquet.read_table(path, page_checksum_verification=True),
    ".csv": read_csv,
    ".tsv": read_csv,
    ".ndjson": read_ndjson,
}

paths = sorted(Path(sys.argv[1]).glob("*.source.*"))
for path in paths:
    expected = pa.parquet.read_table(path.with_suffix(""))
    actual = READERS[path.suffix](path, expected)
    actual.validate(full=True)
    if actual.column_names != expected.column_names:
        sys.exit(f"{path.name} has the columns {actual.column_names}")
    for field in expected.schema:
        # As text, NaN equals NaN and -0 differs from 0.
        if repr(values_of(actual[field.name], field.type)) != repr(expected[field.name].to_pylist()):
            sys.exit(f"{path.name} differs in {field}")
print(f"{len(paths)} files are equal to their sources")
