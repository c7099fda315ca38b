import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { tableFromIPC } from "apache-arrow";
import { expect, test } from "vitest";
import { toTable } from "../../../columns/to-arrow.ts";
import { parseType } from "../../../columns/type-names.ts";
import { storagesOf } from "../../../columns/types.ts";
import { localStore } from "../../../io/local/local-store.ts";
import { arrowWriter } from "../../../operators/output/arrow-writer.ts";
import { fileSink } from "../../../operators/output/file-sink.ts";
import { toRecordBatches } from "../../../src/execution/results.ts";
import { createHarness } from "../../support/harness.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import { makeBatch } from "../../support/values.ts";

const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const MINUS_TWO = hex(`fe${"ff".repeat(31)}`);
const members = parseType("struct<n:int8,s:string>").members;

/** A type, two stored values, and how they read. A null row lies between them. */
const CASES = [
  ["null", [null, null], "null,null"],
  ["time(ms)", [5n, 6n], "5,6"],
  ["duration", [-5n, 6n], '"-5","6"'],
  ["list<bool>", [hex("03000000 0101 00 0100"), hex("00000000")], "[true,null,false],[]"],
  ["list<decimal(5,0)>", [hex("01000000 01 feffffffffffffff"), hex("01000000 00")], '["\\"-2\\""],[null]'],
  [
    "struct<a:string,b:list<int16>>",
    [hex("01 01000000 78 01 01000000 01 0700"), hex("00 00")],
    '{"a":"x","b":[7]},{"a":null,"b":null}',
  ],
  ["map<string,int8>", [hex("01000000 01 01 01000000 6b 01 09"), hex("00000000")], '{"k":9},{}'],
  [{ kind: "union", members }, [hex("01 01 01000000 79"), hex("00 01 03")], '"y",3'],
  [{ kind: "wideDecimal", precision: 60, scale: 0 }, [MINUS_TWO, MINUS_TWO], '"\\"-2\\"","\\"-2\\""'],
  [{ kind: "wideDecimal", precision: 5, scale: -2 }, [MINUS_TWO, MINUS_TWO], '"\\"-2\\"","\\"-2\\""'],
  [
    { kind: "interval", unit: "dayTime" },
    [hex("01000000 02000000"), hex("03000000 04000000")],
    "[1,2],[3,4]",
  ],
  ["uuid", [Buffer.alloc(16, 1), Buffer.alloc(16, 2)], `[${Array(16).fill(1)}],[${Array(16).fill(2)}]`],
];
const SCHEMA = CASES.map(([type], index) => ({
  name: `c${index}`,
  type: typeof type === "string" ? parseType(type) : type,
}));
const COLUMNS = CASES.map(([, [first, last]]) => [first, null, last]);

function plain(_key, value) {
  if (typeof value === "bigint") return String(value);
  return ArrayBuffer.isView(value) ? [...value] : value;
}

async function throughFile(harness, schema, batch) {
  const path = join(temporaryFolder(), "out.arrow");
  const sink = fileSink(localStore, path, arrowWriter(schema));
  await sink.consume(await harness.admit(sink.minimumBytes(harness.sizing)), Readable.from([batch]));
  return tableFromIPC(readFileSync(path));
}

async function throughObjects(harness, schema, batch) {
  const { minimumBytes, convert } = await toRecordBatches(schema);
  const [batches] = await convert(await harness.admit(minimumBytes(harness.sizing)), batch);
  batch.block.release();
  return toTable(schema, batches);
}

const WAYS = [
  ["a file", throughFile],
  ["objects", throughObjects],
];

test.each(WAYS)("nested and pass-through types go out as %s", async (_, write) => {
  const harness = await createHarness();
  const table = await write(harness, SCHEMA, makeBatch(await harness.admit(), storagesOf(SCHEMA), COLUMNS));
  for (const [index, [, , expected]] of CASES.entries()) {
    const [first, middle, last] = table.getChildAt(index);
    expect([JSON.stringify([first, last], plain), middle]).toEqual([`[${expected}]`, null]);
  }
  expect(table.schema.fields.at(-1).metadata.get("ARROW:extension:name")).toBe("arrow.uuid");
});

test.each(WAYS)("a row that swells past the scratch goes out as %s", async (_, write) => {
  const harness = await createHarness();
  const schema = [{ name: "nulls", type: parseType("list<int64>") }];
  const row = Buffer.alloc(4 + 50_000);
  row.writeUInt32LE(50_000);
  const table = await write(harness, schema, makeBatch(await harness.admit(), storagesOf(schema), [[row]]));
  expect(table.getChildAt(0).get(0).nullCount).toBe(50_000);
});
