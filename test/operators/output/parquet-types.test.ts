import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { parquetMetadata } from "hyparquet";
import { expect, test } from "vitest";
import { childrenOf, isNested, storageOf, storagesOf, widthOf } from "../../../columns/types.ts";
import { parseStruct } from "../../../formats/parquet/thrift.ts";
import { localStore } from "../../../io/local/local-store.ts";
import { KiB } from "../../../memory/sizes.ts";
import { fileSink } from "../../../operators/output/file-sink.ts";
import { parquetWriter } from "../../../operators/output/parquet/writer.ts";
import { createHarness } from "../../support/harness.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";
import { makeBatch } from "../../support/values.ts";

const duckdb = await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();
const rowsOf = async (sql) => (await duckdb.runAndReadAll(sql)).getRowsJS();

const int = (bits, signed = true) => ({ kind: "int", bits, signed });
const STRING = { kind: "string" };

/** Writes one column of stored values. */
async function write(type, batches, harness = undefined) {
  const { admit, sizing } = harness ?? (await createHarness({ limit: 2048 * KiB }));
  const schema = [{ name: "v", type }];
  const path = join(temporaryFolder(), "out.parquet");
  const sink = fileSink(localStore, path, await parquetWriter(schema, "snappy"));
  const producer = await admit();
  async function* produce() {
    for (const values of batches) yield makeBatch(producer, storagesOf(schema), [values]);
  }
  const context = await admit(sink.minimumBytes(sizing));
  await sink.consume(context, produce());
  expect(context.reservation.growthBytes).toBe(0);
  expect(context.reservation.tryTake(context.reservation.minimumBytes)).toBeDefined();
  for (const { reservation } of [producer, context]) reservation.admission.close();
  return path;
}

function littleEndian(value, width) {
  return Buffer.from(
    Array.from({ length: width }, (_, at) => Number(BigInt.asUintN(8, BigInt(value) >> BigInt(8 * at)))),
  );
}

function encode(type, value) {
  if (isNested(type)) {
    const children = childrenOf(type);
    if (type.kind === "struct")
      return Buffer.concat(children.map((child) => element(child.type, value[child.name])));
    return Buffer.concat([
      littleEndian(value.length, 4),
      ...value.map((item) => element(children[0].type, item)),
    ]);
  }
  if (type.kind === "float") return Buffer.from(Float64Array.of(value).buffer);
  if (type.kind === "string")
    return Buffer.concat([littleEndian(Buffer.byteLength(value), 4), Buffer.from(value)]);
  return littleEndian(value, widthOf(storageOf({ type })));
}

function element(type, value) {
  return value === null ? Buffer.of(0) : Buffer.concat([Buffer.of(1), encode(type, value)]);
}

const LEAVES = [
  { type: { kind: "null" }, value: fc.constant(null) },
  { type: { kind: "bool" }, value: fc.boolean() },
  { type: int(8), value: fc.integer({ min: -128, max: 127 }) },
  { type: int(16, false), value: fc.nat(65535) },
  { type: int(64), value: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }) },
  { type: { kind: "float", bits: 64 }, value: fc.double() },
  { type: STRING, value: fc.string({ unit: "grapheme" }) },
];
const orNull = (value) => fc.option(value, { freq: 4 });

/** A nested type, with an arbitrary for its values. */
function shapes(depth) {
  const child =
    depth === 1 ? fc.constantFrom(...LEAVES) : fc.oneof(fc.constantFrom(...LEAVES), shapes(depth - 1));
  return fc.oneof(
    child.map(({ type, value }) => ({
      type: { kind: "list", item: type },
      value: fc.array(orNull(value), { maxLength: 4 }),
    })),
    child.map(({ type, value }) => ({
      type: { kind: "map", key: STRING, value: type },
      value: fc.uniqueArray(fc.record({ key: fc.string(), value: orNull(value) }), {
        maxLength: 3,
        selector: ({ key }) => key,
      }),
    })),
    fc.array(child, { minLength: 1, maxLength: 3 }).map((members) => ({
      type: { kind: "struct", members: members.map(({ type }, index) => ({ name: `m${index}`, type })) },
      value: fc.record(Object.fromEntries(members.map(({ value }, index) => [`m${index}`, orNull(value)]))),
    })),
  );
}

test("DuckDB reads back nested values of any shape", { timeout: 60_000 }, async () => {
  const harness = await createHarness({ limit: 1024 * KiB, batchBytes: 8 * KiB });
  for (const [seed, { type, value }] of fc.sample(shapes(3), { seed: 3, numRuns: 30 }).entries()) {
    const values = fc.sample(orNull(value), { seed, numRuns: 90 });
    const stored = values.map((row) => (row === null ? null : encode(type, row)));
    const path = await write(type, [stored.slice(0, 1), stored.slice(1)], harness);
    expect(await rowsOf(`from '${path}'`)).toEqual(values.map((row) => [row]));
  }
});

test("a batch whose pages outgrow the memory is written in parts", async () => {
  const type = { kind: "list", item: int(8) };
  const rows = Array.from({ length: 500 }, (_, row) =>
    Array.from({ length: 100 }, (_, at) => (row + at) % 100),
  );
  const harness = await createHarness({ limit: 512 * KiB, batchBytes: 8 * KiB });
  const path = await write(type, [rows.map((row) => encode(type, row))], harness);
  expect(await rowsOf(`from '${path}'`)).toEqual(rows.map((row) => [row]));
});

const UUID = "ff112233-4455-6677-8899-aabbccddeeff";

test.each([
  [{ kind: "time", unit: "s" }, 3661n, "TIME", "01:01:01"],
  [{ kind: "time", unit: "us" }, 1n, "TIME", "00:00:00.000001"],
  [{ kind: "timestamp", unit: "s" }, -1n, "TIMESTAMP", "1969-12-31 23:59:59"],
  [{ kind: "timestamp", unit: "ns" }, 1n, "TIMESTAMP_NS", "1970-01-01 00:00:00.000000001"],
  [{ kind: "duration", unit: "s" }, -5n, "BIGINT", "-5"],
  [{ kind: "uuid" }, Buffer.from(UUID.replaceAll("-", ""), "hex"), "UUID", UUID],
  [{ kind: "wideDecimal", precision: 50, scale: 1 }, littleEndian(25n, 32), "DOUBLE", "2.5"],
])("writes %o", async (type, stored, name, text) => {
  const path = await write(type, [[null, stored]]);
  expect(await rowsOf(`select typeof(v), v::text from '${path}'`)).toEqual([
    [name, null],
    [name, text],
  ]);
});

function footerOf(path) {
  const file = readFileSync(path);
  return file.subarray(-8 - file.readUInt32LE(file.length - 8), -8);
}

test("a zone makes a timestamp an instant, and is kept for Arrow's readers", async () => {
  const path = await write({ kind: "timestamp", unit: "us", timezone: "Europe/Oslo" }, [[1n]]);
  const { schema, key_value_metadata: pairs } = parquetMetadata(new Uint8Array(readFileSync(path)).buffer);
  expect(schema[1].logical_type).toEqual({ type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MICROS" });
  expect(pairs[0].key).toBe("ARROW:schema");
  expect(Buffer.from(pairs[0].value, "base64").includes("Europe/Oslo")).toBe(true);
});

const double = (value) => Buffer.from(Float64Array.of(value).buffer);
const a = (count) => "a".repeat(count);

test.each([
  ["zeros", { kind: "float", bits: 64 }, [0], double(-0), double(0)],
  ["a negative zero", { kind: "float", bits: 64 }, [-1, -0], double(-1), double(0)],
  ["NaN", { kind: "float", bits: 64 }, [1, NaN], undefined, undefined],
  ["text at the limit", STRING, [a(64), ""], "", a(64)],
  ["text cut in a character", STRING, [`${a(63)}é`], a(63), `${a(62)}b`],
  ["text cut at the last character", STRING, [`${a(60)}\u{10ffff}x`], `${a(60)}\u{10ffff}`, `${a(59)}b`],
  ["text cut before the surrogates", STRING, [`${a(61)}\ud7ffx`], `${a(61)}\ud7ff`, `${a(61)}\ue000`],
  ["bytes with nothing above", { kind: "binary" }, [Buffer.alloc(70, 255)], undefined, undefined],
])("the bounds of %s", async (_, type, values, least, greatest) => {
  const { field_4: groups } = parseStruct(footerOf(await write(type, [values]))).struct;
  const { field_6, field_5 } = groups[0].field_1[0].field_3.field_12;
  const hex = (bound) => (bound === undefined ? bound : Buffer.from(bound).toString("hex"));
  expect([field_6, field_5].map(hex)).toEqual([least, greatest].map(hex));
});

test.each([
  [{ kind: "list", item: { kind: "union", members: [{ name: "a", type: STRING }] } }],
  [{ kind: "struct", members: [] }],
  [{ kind: "wideDecimal", precision: 5, scale: -2 }],
])("refuses the type %o", async (type) => {
  const error = { code: "INVALID_QUERY", message: expect.stringContaining('column "v"') };
  await expect(write(type, [])).rejects.toMatchObject(error);
});

const MAP = { kind: "map", key: STRING, value: int(8) };

test.each([
  [{ kind: "timestamp", unit: "s" }, 2n ** 62n, "OVERFLOW"],
  [{ kind: "time", unit: "s" }, 2n ** 30n, "OVERFLOW"],
  [MAP, encode(MAP, [{ key: null, value: 1 }]), "INVALID_INPUT"],
])("refuses a value of %o that Parquet cannot hold", async (type, stored, code) => {
  await expect(write(type, [[stored]])).rejects.toMatchObject({
    code,
    message: expect.stringContaining('column "v"'),
  });
});
