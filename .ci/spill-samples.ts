import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { SpillRig, type Value } from "../bench/cases/spill-io.ts";
import { runCommand, UsageError } from "../bench/support.ts";
import { Dictionary } from "../columns/dictionary.ts";
import type { Field } from "../columns/types.ts";

const USAGE = `Usage: node build/ci/spill-samples.js <folder>

Copies a spill file of three runs under each setting into the folder, beside the values that it holds.
.ci/validate-spills.py checks them with pyarrow.`;

const SETTINGS = ["none", "auto", "lz4", "zstd"] as const;
const ROWS = 3000;
const MODES = new Dictionary(["AIR", "RAIL", "SHIP"].map((mode) => Buffer.from(mode)));

const COLUMNS: [Field, (row: number) => Value][] = [
  [{ name: "bool", type: { kind: "bool" } }, (row) => row % 2],
  [{ name: "int8", type: { kind: "int", bits: 8, signed: true } }, (row) => (row % 256) - 128],
  [{ name: "uint16", type: { kind: "int", bits: 16, signed: false } }, (row) => row * 21],
  [{ name: "int32", type: { kind: "int", bits: 32, signed: true } }, (row) => -row * row],
  [{ name: "uint64", type: { kind: "int", bits: 64, signed: false } }, (row) => 2n ** 63n + BigInt(row)],
  [{ name: "float32", type: { kind: "float", bits: 32 } }, (row) => row / 4],
  [{ name: "float64", type: { kind: "float", bits: 64 } }, (row) => row / 7],
  [{ name: "short_decimal", type: { kind: "decimal", precision: 15, scale: 2 } }, (row) => row * 101 - 5000],
  [
    { name: "long_decimal", type: { kind: "decimal", precision: 38, scale: 4 } },
    (row) => -(BigInt(row) ** 10n),
  ],
  [{ name: "date", type: { kind: "date" } }, (row) => 9000 + row],
  [{ name: "timestamp", type: { kind: "timestamp", unit: "us", timezone: "UTC" } }, (row) => row * 1e9],
  [{ name: "string", type: { kind: "string" } }, (row) => `größe ${row}`.repeat(row % 4)],
  [{ name: "binary", type: { kind: "binary" } }, (row) => `\0${row.toString(2)}`],
  [{ name: "mode", type: { kind: "string" }, dictionary: MODES }, (row) => row % 3],
  [{ name: "all_null", type: { kind: "string" } }, () => null],
];

/** Many batches, none, and batches short enough to keep their offsets. Each starts at the first row. */
const RUNS = [
  { batches: 3, rows: ROWS / 3 },
  { batches: 0, rows: 0 },
  { batches: 5, rows: 3 },
];

await runCommand(USAGE, async () => {
  const [folder] = parseArgs({ allowPositionals: true }).positionals;
  if (folder === undefined) throw new UsageError("Name a folder.");
  const schema = COLUMNS.map(([field]) => field);
  const columns = COLUMNS.map(([, valueAt], column) =>
    Array.from({ length: ROWS }, (_, row) => (row < ROWS / 2 && row % 17 === column ? null : valueAt(row))),
  );
  mkdirSync(folder, { recursive: true });
  const rig = new SpillRig();
  rig.load({ schema, columns });
  for (const setting of SETTINGS) {
    const store = rig.createStore(setting);
    const runs = [];
    for (const { batches, rows } of RUNS) runs.push(await rig.write(store, rig.batches(batches, rows)));
    writeFileSync(join(folder, `${setting}.arrows`), readFileSync(runs[0].startReading()));
  }
  await rig.close();

  const expected = {
    settings: SETTINGS,
    runs: RUNS.map(({ batches, rows }) => batches * rows),
    columns: Object.fromEntries(
      schema.map(({ name, dictionary }, column) => [
        name,
        columns[column].map((value) =>
          value === null ? null : String(dictionary ? dictionary.entries[Number(value)] : value),
        ),
      ]),
    ),
  };
  writeFileSync(join(folder, "expected.json"), JSON.stringify(expected));
  return true;
});
