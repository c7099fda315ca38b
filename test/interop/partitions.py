"""`read FOLDER FORMAT` prints what pyarrow's readers make of a partitioned folder. `write FOLDER FORMAT` writes one."""

import datetime
import json
import sys

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

action, folder, file_format = sys.argv[1:]

if action == "read":
    tables = [pa.dataset.dataset(folder, format=file_format, partitioning="hive").to_table()]
    if file_format == "parquet":
        tables.append(pa.parquet.read_table(folder))
    print(json.dumps([sorted(table.to_pylist(), key=lambda row: row["id"]) for table in tables]))
else:
    moment = datetime.datetime(2026, 3, 4, 13, 45, 0, 500000, tzinfo=datetime.timezone.utc)
    columns = {
        "id": [1, 2, 3, 4, 5],
        "note": list("abcde"),
        "year": [2025, 2025, 2026, None, 2026],
        "the city": ["São Paulo/SP", "007", None, "NULL", ""],
        "day": [datetime.date(2026, 3, 4)] * 5,
        "at": [moment] * 5,
    }
    keys = list(columns)[2:]
    if file_format == "parquet":
        pa.parquet.write_to_dataset(pa.table(columns), folder, partition_cols=keys)
    else:
        pa.dataset.write_dataset(pa.table(columns), folder, format=file_format, partitioning=keys, partitioning_flavor="hive")
