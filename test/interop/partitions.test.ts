import { execFile } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, onTestFinished, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { columnsOf, folderWith } from "../support/folders.ts";

/** A Python that has pyarrow. Without one its part is left out, and `.ci/run` provides it. */
const { PYARROW_PYTHON } = process.env;
const SCRIPT = fileURLToPath(new URL("partitions.py", import.meta.url));
const python = async (...given) => (await promisify(execFile)(PYARROW_PYTHON, [SCRIPT, ...given])).stdout;

async function duckdb(statement) {
  const instance = await DuckDBInstance.create(":memory:", { threads: "1" });
  onTestFinished(() => instance.closeSync());
  const rows = (await (await instance.connect()).runAndReadAll(statement)).getRowObjectsJS();
  return JSON.parse(JSON.stringify(rows, (_, value) => (typeof value === "bigint" ? Number(value) : value)));
}

const CITIES = ["São Paulo/SP", "007", null, "NULL", "", "..", "100%", "a+b=c", "語".repeat(80)];
const OURS = CITIES.map((city, id) => ({
  year: id === 3 ? null : 2025 + (id % 2),
  id,
  "the city": city,
  note: `n${id}`,
}));

/** In two writes, so that the files of both are read. */
async function writeOurs(format, rows = OURS, partitionBy = ["year", "the city"]) {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const folder = join(temporaryFolder(), "out");
  for (const part of [rows.slice(0, 1), rows.slice(1)])
    await engine
      .from(part, { schema: { id: "int32" } })
      .write(folder, { format, partitionBy, existing: "append" });
  return folder;
}

const THEIR_COLUMNS = [
  "id: int64",
  "note: string",
  "year: int64",
  "the city: string",
  "day: date",
  "at: timestamp",
];
const THEIRS = [
  [2025, "São Paulo/SP"],
  [2025, "007"],
  [2026, null],
  [null, "NULL"],
  [2026, ""],
].map(([year, city], index) => ({
  id: index + 1,
  note: "abcde"[index],
  year,
  "the city": city,
  day: "2026-03-04",
  at: new Date("2026-03-04T13:45:00.500Z"),
}));

async function expectTheirs(folder) {
  const query = (await guardedEngine({ memoryLimit: "4MiB" })).read(folder);
  expect([await columnsOf(query), await query.sort("id").toArray()]).toEqual([THEIR_COLUMNS, THEIRS]);
}

describe("DuckDB", () => {
  test.each(["parquet", "csv", "ndjson"])("reads a partitioned result in %s by default", async (format) => {
    const folder = await writeOurs(format);

    expect(await duckdb(`from '${folder}/**/*.${format}' order by id`)).toEqual(OURS);
  });

  test.each(["parquet", "csv", "json"])("writes partitions in %s that are read whole", async (format) => {
    const folder = join(temporaryFolder(), "out");
    const values = THEIRS.map(
      (row) =>
        `(${row.id}::bigint, '${row.note}', ${row.year}, ${row["the city"] === null ? null : `'${row["the city"]}'`})`,
    );
    const rows = `select *, date '2026-03-04' as day, timestamptz '2026-03-04 13:45:00.5Z' as "at"
      from (values ${values}) t(id, note, year, "the city")`;
    await duckdb(
      `copy (${rows}) to '${folder}' (format ${format}, partition_by (year, "the city", day, "at"))`,
    );

    await expectTheirs(folder);
  });
});

describe.runIf(PYARROW_PYTHON)("pyarrow", () => {
  test.each(["parquet", "arrow", "csv"])("reads a partitioned result in %s by default", async (format) => {
    const tables = JSON.parse(await python("read", await writeOurs(format), format));

    expect(tables).toEqual(format === "parquet" ? [OURS, OURS] : [OURS]);
  });

  test("reads a key whose name it would pass over, and one of bytes that are not text", async () => {
    const rows = [0, 1].map((id) => ({ id, _k: id, bytes: Uint8Array.of(0xfe + id) }));
    const [, table] = JSON.parse(
      await python("read", await writeOurs("parquet", rows, ["_k", "bytes"]), "parquet"),
    );

    expect(table).toEqual([
      { id: 0, _k: 0, bytes: "\\xFE" },
      { id: 1, _k: 1, bytes: "\\xFF" },
    ]);
  });

  test.each(["parquet", "arrow", "csv"])("writes partitions in %s that are read whole", async (format) => {
    const folder = join(temporaryFolder(), "out");
    await python("write", folder, format);

    await expectTheirs(folder);
  });
});

test("a folder in the shape that Spark leaves is read whole, and its failed attempts are not", async () => {
  const folder = folderWith({ _SUCCESS: "", "._SUCCESS.crc": "crc\0", _common_metadata: "PAR1" });
  const name = "part-00000-3f1c9a52-7b1e-4c57-9d0a-6e2f8b4d1a77.c000.snappy.parquet";
  const NULL = "__HIVE_DEFAULT_PARTITION__";
  // Spark encodes only what a path cannot hold, so spaces and accents stay.
  const partitions = [
    "year=2025/the city=São Paulo%2FSP",
    "year=2025/the city=007",
    `year=2026/the city=${NULL}`,
    `year=${NULL}/the city=NULL`,
    "year=2026/the city=",
    "_temporary/0/_temporary/attempt_0001_m_000000_0/year=2025/the city=007",
  ].map((partition) => join(folder, partition, "day=2026-03-04/at=2026-03-04 13%3A45%3A00.5"));
  for (const partition of partitions) folderWith({ [`.${name}.crc`]: "crc\0" }, partition);
  await duckdb(
    partitions
      .map(
        (partition, index) =>
          `copy (select ${index + 1}::bigint id, '${"abcdef"[index]}' note) to '${join(partition, name)}'`,
      )
      .join(";"),
  );

  await expectTheirs(folder);
});
