import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import * as arrow from "apache-arrow";
import { describe, expect, test, vi } from "vitest";
import { Dictionary } from "../../../../columns/dictionary.ts";
import { storagesOf } from "../../../../columns/types.ts";
import { SpillwayError } from "../../../../errors/spillway-error.ts";
import { encodeSchema } from "../../../../formats/arrow/encode-schema.ts";
import { endOfStream } from "../../../../formats/arrow/message.ts";
import { localStore } from "../../../../io/local/local-store.ts";
import { KiB, MiB } from "../../../../memory/sizes.ts";
import { arrowWriter } from "../../../../operators/output/arrow-writer.ts";
import { fileSink } from "../../../../operators/output/file-sink.ts";
import { arrowByteSource } from "../../../../operators/scan/arrow/byte-source.ts";
import { arrowFileSource } from "../../../../operators/scan/arrow/file-source.ts";
import { chunksOf, fileOf, IPC_SOURCES, scanSource } from "../../../support/arrow-input.ts";
import { ALL_LAYOUTS } from "../../../support/arrow-layouts.ts";
import { ints, streamOf } from "../../../support/arrow-messages.ts";
import { createHarness, POISON } from "../../../support/harness.ts";
import { encodeBatch, int32s } from "../../../support/ipc.ts";
import { SAMPLE_COLUMNS, SAMPLE_SCHEMA, SAMPLES } from "../../../support/sample-columns.ts";
import { temporaryFolder } from "../../../support/temporary-folder.ts";
import { makeBatch } from "../../../support/values.ts";

const CODED = encodeSchema(
  [{ name: "x", type: { kind: "string" }, dictionary: new Dictionary([]) }],
  "stored",
);
const entries = (letters, isDelta = false) =>
  encodeBatch(letters.length, [{ buffers: [[], int32s(...Array(letters.length + 1).keys()), letters] }], {
    id: 0,
    isDelta,
  });
const codes = (...indices) => encodeBatch(indices.length, [{ buffers: [[], indices] }]);
const stream = (...messages) => Buffer.concat([...messages, endOfStream()]);
const invalid = (problem) => ({ code: "INVALID_INPUT", message: expect.stringContaining(problem) });

async function writtenFile(harness) {
  const path = join(temporaryFolder(), "written.arrow");
  const sink = fileSink(localStore, path, arrowWriter(SAMPLE_SCHEMA));
  const context = await harness.admit(sink.minimumBytes(harness.sizing));
  await sink.consume(
    context,
    Readable.from([makeBatch(await harness.admit(), storagesOf(SAMPLE_SCHEMA), SAMPLE_COLUMNS)]),
  );
  return readFileSync(path);
}

function mixedTable() {
  const table = new arrow.Table({
    label: arrow.vectorFromArray(["a", null, "é", "a"]),
    list: arrow.vectorFromArray([[1], [5], [2, 3], [4]]),
    large: arrow.vectorFromArray(["one", "", null, "four"], new arrow.LargeUtf8()),
    flag: arrow.vectorFromArray([true, null, false, true]),
  });
  return table.concat(table);
}

describe.each(IPC_SOURCES)("%s", (_, open) => {
  const read = async (bytes) => scanSource(await createHarness({ limit: MiB }), open(bytes));

  test("dictionaries may come late, grow and be replaced", async () => {
    const allNull = encodeBatch(1, [{ nullCount: 1, buffers: [[0], [9]] }]);
    const bytes = stream(
      CODED,
      allNull,
      entries("ab"),
      codes(1, 0),
      entries("c", true),
      codes(2, 0),
      entries("z"),
      codes(0),
    );
    expect((await read(bytes)).column("x")).toEqual([null, "b", "a", "c", "a", "z"]);
  });

  test.each([
    ["outside its dictionary", stream(CODED, entries("ab"), entries("z"), codes(1))],
    ["outside its dictionary", stream(CODED, codes(0))],
    ["a dictionary that it does not have", stream(CODED, entries("a", true))],
    ["claims 1 nulls and has 2", stream(CODED, encodeBatch(2, [{ nullCount: 1, buffers: [[0], [0, 0]] }]))],
    ["second schema", stream(CODED, CODED)],
    ["does not begin with a schema", stream(codes(0))],
    ["after its end-of-stream marker", Buffer.concat([stream(CODED), stream(CODED)])],
    ["Feather's first version", Buffer.from("FEA1\0\0\0\0")],
    ["of metadata", Buffer.from("id,name\n1,not Arrow\n")],
  ])("refuses: %s", async (problem, bytes) => {
    await expect(read(bytes)).rejects.toMatchObject(invalid(problem));
  });

  test("decimal64 is read as it is", async () => {
    const schema = encodeSchema([{ name: "x", type: { kind: "decimal", precision: 9, scale: 1 } }], "stored");
    expect((await read(stream(schema, encodeBatch(1, [{ buffers: [[], int32s(-15, -1)] }])))).rows).toEqual([
      { x: "-1.5" },
    ]);
  });

  test("decimal32 is widened", async () => {
    const narrow = arrow.makeData({
      type: new arrow.Decimal(1, 9, 32),
      length: 2,
      data: Uint32Array.of(-15, 7),
    });
    const bytes = arrow.tableToIPC(new arrow.Table({ x: arrow.makeVector(narrow) }));
    expect((await read(bytes)).column("x")).toEqual(["-1.5", "0.7"]);
  });

  test("a stream may end without its marker, but not inside a message", async () => {
    const [harness, folder] = [await createHarness({ limit: MiB }), temporaryFolder()];
    const messages = [CODED, entries("a"), codes(0)];
    const ends = messages.map((_, index) => Buffer.concat(messages.slice(0, index + 1)).length);
    const bytes = stream(...messages);
    for (let length = 0; length < bytes.length; length++) {
      const reading = scanSource(harness, open(bytes.subarray(0, length), folder));
      if (ends.includes(length)) expect((await reading).column("x")).toEqual(length === ends[2] ? ["a"] : []);
      else await expect(reading).rejects.toMatchObject(invalid("cut short"));
    }
  });

  test("reads the file format, and refuses it when cut anywhere", async () => {
    const [harness, folder] = [await createHarness(), temporaryFolder()];
    const bytes = await writtenFile(harness);
    const { column } = await scanSource(harness, open(bytes));
    for (const { name, exact } of SAMPLES) expect(column(name)).toEqual(exact);
    for (let length = 0; length < bytes.length; length += 8) {
      await expect(scanSource(harness, open(bytes.subarray(0, length), folder))).rejects.toMatchObject(
        invalid("cut short"),
      );
    }
  });

  test("altered bytes give rows or a SpillwayError, and no write outside a block", async () => {
    const [harness, folder] = [await createHarness({ limit: MiB, batchBytes: 4 * KiB }), temporaryFolder()];
    const originals = [
      await writtenFile(await createHarness()),
      arrow.tableToIPC(mixedTable()),
      arrow.tableToIPC(mixedTable(), "file"),
      ...ALL_LAYOUTS.map((array, index) =>
        streamOf([[array]], { codec: [undefined, undefined, "lz4", "zstd"][index % 4] }),
      ),
    ];
    let seed = 7;
    const random = (below) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % below;
    };
    const outcomes = new Set();
    for (let round = 0; round < 900; round++) {
      const bytes = Buffer.from(originals[random(round % 2 === 0 ? 3 : originals.length)]);
      for (let edits = 1 + random(3); edits > 0; edits--)
        bytes[random(bytes.length)] = [0, 1, 127, 128, 255, random(256)][random(6)];
      const failure = await scanSource(harness, open(bytes, folder)).then(
        () => undefined,
        (error) => error,
      );
      if (failure && !(failure instanceof SpillwayError && failure.code !== "INTERNAL")) throw failure;
      outcomes.add(failure?.code);
    }
    expect([...outcomes]).toEqual(expect.arrayContaining([undefined, "INVALID_INPUT"]));
    expect(harness.pool.reservedBytes).toBe(0);
    const { address, size } = harness.pool.take(harness.pool.capacity);
    expect(harness.machine.bytes(address, size).every((byte) => byte === POISON)).toBe(true);
  });
});

test.each([1, 3, 8, 50])(
  "a byte stream may be cut every %i bytes, in a buffer that is reused",
  async (size) => {
    function* reusing() {
      const buffer = new Uint8Array(size);
      for (const chunk of chunksOf(arrow.tableToIPC(mixedTable()), size)) {
        buffer.set(chunk);
        yield buffer.subarray(0, chunk.length);
      }
    }
    const { column } = await scanSource(await createHarness(), arrowByteSource(reusing));
    expect(column("label")).toEqual(["a", null, "é", "a", "a", null, "é", "a"]);
  },
);

test("a record batch larger than the limit streams from a file, and not from bytes", async () => {
  const harness = await createHarness({ limit: 256 * KiB, batchBytes: 16 * KiB, threads: 2 });
  const ids = Float64Array.from({ length: 100_000 }, (_, row) => row);
  const bytes = arrow.tableToIPC(arrow.tableFromArrays({ id: ids }));
  expect(Float64Array.from((await scanSource(harness, fileOf(bytes))).column("id"))).toEqual(ids);
  await expect(scanSource(harness, arrowByteSource(bytes))).rejects.toMatchObject({ code: "MEMORY_LIMIT" });
});

const NUMBERS = Array.from({ length: 6000 }, (_, row) => row);
const inParts = (rows) =>
  NUMBERS.flatMap((start) => (start % rows ? [] : [NUMBERS.slice(start, start + rows)]));
const tableOf = (rows) =>
  new arrow.Table(inParts(rows).flatMap((x) => arrow.tableFromArrays({ x: Float64Array.from(x) }).batches));
const scattered = (row) => Math.imul(row, 0x9e3779b1);

test.each([
  ["one record batch", () => arrow.tableToIPC(tableOf(6000), "file"), Number],
  ["small record batches", () => arrow.tableToIPC(tableOf(35)), Number],
  [
    "compressed record batches",
    () =>
      streamOf(
        inParts(200).map((x) => [{ ...ints(...x.map(scattered)), name: "x" }]),
        { codec: "lz4" },
      ),
    scattered,
  ],
  [
    "a dictionary that is replaced and grows",
    () =>
      stream(
        CODED,
        ...inParts(60).flatMap((_, part) => [
          entries(`${part % 10}`, part % 10 > 0),
          codes(...Array(60).fill(part % 10)),
        ]),
      ),
    (row) => `${Math.floor(row / 60) % 10}`,
  ],
])("two tasks read a file of %s, in order", async (_, bytesOf, valueOfRow) => {
  const harness = await createHarness({ batchBytes: KiB, threads: 2 });
  const run = vi.spyOn(harness.scheduler, "run");
  expect((await scanSource(harness, fileOf(bytesOf()))).column("x")).toEqual(NUMBERS.map(valueOfRow));
  const setups = run.mock.calls.flatMap(([, { setup }]) => setup ?? []);
  expect(new Set(setups.map(({ number }) => number)).size).toBe(2);
});

test("a length that no limit would hold is INVALID_INPUT", async () => {
  const bytes = Buffer.from(arrow.tableToIPC(arrow.tableFromArrays({ id: new Float64Array(1000) })));
  // The body's length comes before that of its one buffer.
  bytes.writeBigInt64LE(2n ** 40n, bytes.indexOf(new Uint8Array(BigInt64Array.of(8000n).buffer)));
  const harness = await createHarness({ limit: MiB });
  await expect(scanSource(harness, arrowByteSource(bytes))).rejects.toMatchObject(invalid("claims 1 TiB"));
});

test("a file is read with the minimum alone", async () => {
  const harness = await createHarness({ limit: MiB, batchBytes: 4 * KiB });
  harness.pool.tryGrow = () => undefined;
  const bytes = stream(CODED, entries("ab"), ...Array(100).fill(codes(0, 1, 1)));
  expect((await scanSource(harness, fileOf(bytes))).column("x").join("")).toBe("abb".repeat(100));
});

test("tiny record batches in a file are joined", async () => {
  const bytes = stream(CODED, entries("ab"), ...Array(1000).fill(codes(1)));
  const { batches, rows } = await scanSource(await createHarness(), fileOf(bytes));
  expect([batches.length, rows.length]).toEqual([3, 1000]);
});

test("a missing file, or a folder, is INVALID_INPUT", async () => {
  const folder = temporaryFolder();
  for (const path of [join(folder, "missing.arrow"), folder]) {
    await expect(scanSource(await createHarness(), arrowFileSource(localStore, path))).rejects.toMatchObject(
      invalid(path),
    );
  }
});
