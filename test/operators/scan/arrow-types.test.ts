import * as arrow from "apache-arrow";
import { describe, expect, test } from "vitest";
import { exportArrays } from "../../../columns/arrow-layout.ts";
import { toRecordBatch, toTable } from "../../../columns/to-arrow.ts";
import { storagesOf } from "../../../columns/types.ts";
import { KiB, MiB } from "../../../memory/sizes.ts";
import { callerDataSource } from "../../../operators/scan/caller/source.ts";
import { fileOf, IPC_SOURCES, scanSource } from "../../support/arrow-input.ts";
import { createHarness } from "../../support/harness.ts";
import { SAMPLE_COLUMNS, SAMPLE_SCHEMA, SAMPLES } from "../../support/sample-columns.ts";
import { makeBatch } from "../../support/values.ts";

const { makeData, makeVector, Table, vectorFromArray } = arrow;
const range = (length, make) => Array.from({ length }, (_, index) => make(index));
const raw = (props) => makeVector(makeData(props));
const words = (...values) => new Uint32Array(BigInt64Array.from(values).buffer);
const labels = () => new arrow.Dictionary(new arrow.Utf8(), new arrow.Int16());

describe.each([
  ...IPC_SOURCES.map(([name, open]) => [
    `the stream format in ${name}`,
    (table) => open(arrow.tableToIPC(table)),
  ]),
  ["the file format", (table) => fileOf(arrow.tableToIPC(table, "file"))],
  ["a table", (data) => callerDataSource(data, new Map())],
])("%s", (way, sourceOf) => {
  async function read(columns, options = {}) {
    const harness = await createHarness({ limit: 4 * MiB, batchBytes: 8 * KiB });
    const result = await scanSource(harness, sourceOf(new Table(columns)), options);
    expect(harness.pool.reservedBytes).toBe(0);
    return result;
  }

  test("gives back every type of the engine", async () => {
    const harness = await createHarness();
    const { block } = makeBatch(await harness.admit(), storagesOf(SAMPLE_SCHEMA), SAMPLE_COLUMNS);
    const scratch = (await harness.admit()).reservation.tryReserve(4 * KiB);
    const batch = toRecordBatch(
      SAMPLE_SCHEMA,
      3,
      exportArrays(harness.machine, SAMPLE_SCHEMA, block.address, scratch),
    );
    const { columns, column } = await scanSource(harness, sourceOf(toTable(SAMPLE_SCHEMA, [batch, batch])));
    expect(columns).toMatchObject(SAMPLE_SCHEMA);
    for (const { name, exact } of SAMPLES) expect(column(name)).toEqual([...exact, ...exact]);
  });

  test("cuts long batches, sliced anywhere, by their bytes", async () => {
    const values = {
      flag: range(3000, (row) => (row % 7 === 0 ? null : row % 3 === 0)),
      text: range(3000, (row) => (row % 5 === 0 ? null : "é".repeat(row % 900 === 1 ? 20_000 : row % 9))),
      label: range(3000, (row) => (row % 11 === 0 ? null : "x".repeat(row % 1000 === 2 ? 9000 : row % 4))),
      large: range(3000, (row) => (row % 2 === 0 ? null : `${row}`)),
    };
    const table = new Table({
      flag: vectorFromArray(values.flag, new arrow.Bool()),
      text: vectorFromArray(values.text, new arrow.Utf8()),
      label: vectorFromArray(values.label, labels()),
      large: vectorFromArray(values.large, new arrow.LargeUtf8()),
    });
    const parts = [table.slice(0, 3), table.slice(3, 21), table.slice(21)].flatMap(({ batches }) => batches);
    const { column } = await read(parts, { names: ["large", "label", "text", "flag"] });
    for (const name of Object.keys(values)) expect(column(name)).toEqual(values[name]);
    expect((await read(parts, { names: [] })).rows).toHaveLength(3000);
  });

  test("converts the other layouts, whatever their null slots hold", async () => {
    const nulls = { length: 3, nullBitmap: Uint8Array.of(0b101) };
    const entries = vectorFromArray([1.5, null, 2.5], new arrow.Float64());
    const { rows } = await read({
      int: raw({ ...nulls, type: new arrow.Int16(), data: Int16Array.of(1, 99, 3) }),
      date: raw({
        ...nulls,
        type: new arrow.DateMillisecond(),
        data: BigInt64Array.of(-86_400_000n, 1n, 0n),
      }),
      decimal: raw({ ...nulls, type: new arrow.Decimal(1, 5), data: words(-7n, -1n, 1n, 1n, 7n, 0n) }),
      fixed: raw({ ...nulls, type: new arrow.FixedSizeBinary(2), data: Uint8Array.of(1, 2, 3, 4, 5, 6) }),
      text: raw({
        ...nulls,
        type: new arrow.Utf8(),
        valueOffsets: [1, 2, 4, 5],
        data: [0, 97, 255, 255, 98],
      }),
      coded: raw({
        ...nulls,
        type: new arrow.Dictionary(entries.type, new arrow.Int8()),
        data: [1, -5, 2],
        dictionary: entries,
      }),
    });
    expect(rows.map(Object.values)).toEqual([
      [1, "1969-12-31", "-0.7", Uint8Array.of(1, 2), "a", null],
      [null, null, null, null, null, null],
      [3, "1970-01-01", "0.7", Uint8Array.of(5, 6), "b", 2.5],
    ]);
  });

  test.each([
    ["more digits", { type: new arrow.Decimal(0, 18), data: words(0n, 1n) }],
    ["more digits", { type: new arrow.Decimal(0, 38, 256), data: words(0n, 0n, 1n, 0n) }],
    ["not UTF-8", { type: new arrow.LargeUtf8(), valueOffsets: BigInt64Array.of(0n, 1n), data: [0xc3] }],
  ])("refuses a value that would change: %s", async (problem, props) => {
    await expect(read({ bad: raw({ ...props, length: 1 }) })).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringMatching(`column "bad" .*${problem}`),
    });
  });

  test("passes over the columns that are not asked for", async () => {
    const { rows } = await read(
      {
        list: vectorFromArray([[1, 2], [3]]),
        first: vectorFromArray([1, 2]),
        struct: vectorFromArray([
          { a: "x", b: [true] },
          { a: "y", b: [false] },
        ]),
        nothing: vectorFromArray([null, null], new arrow.Null()),
        view: vectorFromArray(["a string too long to be inlined", "b"], new arrow.Utf8View()),
        last: vectorFromArray(["p", "q"]),
      },
      { names: ["first", "last"] },
    );
    expect(rows).toEqual([
      { first: 1, last: "p" },
      { first: 2, last: "q" },
    ]);
  });

  test("reads nested arrays, sliced anywhere, in small batches", async () => {
    const field = (name, type) => new arrow.Field(name, type, true);
    const text = (row) => (row % 4 === 0 ? null : "é".repeat(row % 700 === 3 ? 30_000 : row % 23));
    const pair = new arrow.Struct([field("n", new arrow.Int16()), field("label", labels())]);
    const entry = new arrow.Struct([field("key", new arrow.Utf8()), field("value", new arrow.Bool())]);
    const columns = {
      // apache-arrow writes too few views for a slice.
      view: [way === "a table" ? new arrow.Utf8View() : new arrow.Utf8(), text],
      lists: [
        new arrow.List(field("item", new arrow.Utf8())),
        (row) => range(row % 3, (at) => text(row + at)),
      ],
      pairs: [
        new arrow.List(field("item", pair)),
        (row) => range(row % 4, (n) => ({ n, label: `${row % 9}` })),
      ],
      fixed: [new arrow.FixedSizeList(2, field("item", new arrow.Float32())), (row) => [row, null]],
      map: [new arrow.Map_(field("entries", entry)), (row) => new Map([[`${row}`, row % 2 === 0]])],
    };
    const values = (name) => range(1500, (row) => (row % 11 === 5 ? null : columns[name][1](row)));
    const names = Object.keys(columns);
    const table = new Table(
      Object.fromEntries(names.map((name) => [name, vectorFromArray(values(name), columns[name][0])])),
    );
    const { column } = await read([table.slice(0, 13), table.slice(13)].flatMap(({ batches }) => batches));
    const entries = (value) =>
      value instanceof Map ? [...value].map(([key, value]) => ({ key, value })) : value;
    for (const name of names) expect(column(name)).toEqual(values(name).map(entries));
  });

  test("an empty input keeps its columns", async () => {
    const { columns, rows } = await read({ text: vectorFromArray([], new arrow.Utf8()) });
    expect(columns).toMatchObject([{ name: "text", type: { kind: "string" } }]);
    expect(rows).toEqual([]);
  });
});
