import { describe, expect, test } from "vitest";
import { batchBytesFor } from "../../columns/batch.ts";
import { Dictionary } from "../../columns/dictionary.ts";
import { selectRange } from "../../columns/selection.ts";
import { storageOf, storagesOf, widthOf } from "../../columns/types.ts";
import { F32, F64, SIGNED } from "../../kernels/layout/batch.ts";
import { GiB, KiB, MiB } from "../../memory/sizes.ts";
import { windowBytesFor, workspaceBytesFor } from "../../spill/spill-format.ts";
import { readSpilledBatch } from "../../spill/spill-reader.ts";
import {
  asText,
  BINARY,
  createSpiller,
  int,
  SETTINGS,
  STRING,
  schemaOf,
  seeded,
  times,
} from "../support/spill.ts";
import { makeBatch, readBatch } from "../support/values.ts";

const INTEGER_TYPES = [
  ...[8, 16, 32, 64].flatMap((bits) => [int(bits), int(bits, false)]),
  int(32),
  { kind: "decimal", precision: 38, scale: 2 },
];
const WORDS = "the quick spill gate opens über slowly when water rises; 42 times, Ωmega".split(" ");

function randomBits(random, bits) {
  return BigInt.asUintN(
    bits,
    times(4, random).reduce((all, word) => (all << 32n) | BigInt(word), 0n),
  );
}

/** Each shape is one that some encoding looks for, or nearly so. */
function drawIntegers(random, type, rows, previous) {
  const storage = storageOf({ type });
  const width = 8 * widthOf(storage);
  const bits = random() % (width + 1);
  const base = random() % 2 ? randomBits(random, width) : -BigInt(random() % 100);
  const factor = BigInt(1 + (random() % 1000));
  const few = times(1 + (random() % 300), () => randomBits(random, width));
  const runLength = 1 + (random() % 40);
  let running = base;
  const shapes = [
    () => base + randomBits(random, bits),
    () => base + factor * randomBits(random, bits % 20) + BigInt(random() % 3000 === 0),
    () => (running += factor * randomBits(random, bits % 12)),
    () => (running -= factor),
    () => (running += random() % runLength ? 0n : randomBits(random, bits)),
    () => few[random() % few.length],
    (row) => (previous?.[row] ?? 0n) + BigInt(random() % 30),
    () => (1n << BigInt(width - 1)) - BigInt(random() % 2),
  ];
  const wrap = storage & SIGNED ? BigInt.asIntN : BigInt.asUintN;
  return times(rows, shapes[random() % shapes.length]).map((value) => wrap(width, value));
}

function drawStrings(random, rows) {
  const sentence = () => times(random() % 9, () => WORDS[random() % WORDS.length]).join(" ");
  const noise = () => Buffer.from(times(random() % 40, random));
  const labels = times(1 + (random() % 1200), sentence);
  const prefix = "p/".repeat(random() % 120);
  const shapes = [
    sentence,
    noise,
    () => labels[random() % labels.length],
    () => prefix + sentence(),
    () => random().toString(16),
    (row) => (row % 500 < 250 ? sentence() : noise()),
    () => "",
  ];
  const strings = times(rows, shapes[random() % shapes.length]).map((value) => Buffer.from(value));
  return random() % 2 ? strings.sort(Buffer.compare) : strings;
}

describe.each(SETTINGS)("under %s", (compression) => {
  test("columns of every width and shape read back as they were", async () => {
    const { createStore } = await createSpiller({ compression });
    const schema = schemaOf(...INTEGER_TYPES, BINARY, BINARY, BINARY);
    const { write, read } = createStore(schema);
    const seeds = compression === "auto" ? 24 : 6;
    for (let seed = 1; seed <= seeds; seed++) {
      const random = seeded(seed * 7919 + compression.charCodeAt(0));
      const rows = 1 + (random() % [20, 300, 3000][seed % 3]);
      const drawn = [];
      for (const [column, { type }] of schema.entries()) {
        drawn.push(
          type === BINARY ? drawStrings(random, rows) : drawIntegers(random, type, rows, drawn[column - 4]),
        );
      }
      const columns = drawn.map((values) =>
        random() % 4 ? values : values.map((value) => (random() % 5 ? value : null)),
      );
      const run = await write(columns, { batchBytes: random() % 4 ? MiB : 4 * KiB });
      expect(run.rows).toBe(rows);
      expect(asText(await read(run)), `seed ${seed}`).toEqual(asText(columns));
    }
  });

  test("a lone column stays inside the least window and workspace that hold it", async () => {
    const { createStore } = await createSpiller({ compression });
    const random = seeded(6);
    for (const type of [...INTEGER_TYPES, BINARY, BINARY]) {
      for (const rows of [1, 17, 1025]) {
        const values = type === BINARY ? drawStrings(random, rows) : drawIntegers(random, type, rows);
        const text = type === BINARY ? Buffer.concat(values).length : 0;
        const { write, read } = createStore(schemaOf(type));
        const run = await write([values], { batchBytes: batchBytesFor([storageOf({ type })], rows, text) });
        expect(asText(await read(run))).toEqual(asText([values]));
        run.release();
      }
    }
  });

  test("floats keep NaN, the infinities and the sign of zero", async () => {
    const { createStore } = await createSpiller({ compression });
    const { write, read } = createStore(schemaOf({ kind: "float", bits: 32 }, { kind: "float", bits: 64 }));
    const values = times(2000, (row) => [0, -0, NaN, Infinity, -Infinity, 0.5, -1e10][(row * row) % 7]);

    expect(await read(await write([values, values]))).toEqual([values, values]);
  });

  test("a NaN keeps its sign and its payload", async () => {
    const { createStore } = await createSpiller({ compression });
    // JavaScript would change a NaN's bits, so they go in and come out as integers.
    const { store, write, read } = createStore(schemaOf(int(32, false), int(64, false)));
    Object.assign(store.format, { storages: [F32, F64] });
    const columns = [
      times(2000, (row) => [0x7f800001n, 0xffc00000n][row % 2] + BigInt(row % 5)),
      times(2000, (row) => [0x7ff0000000000001n, 0xfff8000000000000n][row % 2] + BigInt(row)),
    ];

    expect(asText(await read(await write(columns)))).toEqual(asText(columns));
  });

  test("sliced, empty, all-null and dictionary batches make one run", async () => {
    const { createStore, counters } = await createSpiller({ compression, validate: true });
    const dictionary = new Dictionary(["AIR", "RAIL", "SHIP"].map((text) => Buffer.from(text)));
    const { store, append, read } = createStore([
      ...schemaOf(int(64), STRING),
      { name: "mode", type: STRING, dictionary },
    ]);
    const columns = [
      times(700, (row) => (row % 3 ? BigInt(row) : null)),
      times(700, (row) => (row % 11 ? Buffer.from(`né ${row}`) : null)),
      times(700, (row) => (row % 13 ? BigInt(row % 3) : null)),
    ];
    const nulls = times(200, () => null);

    const writer = store.createWriter();
    await append(writer, columns, { start: 13, end: 650, batchBytes: 4 * KiB });
    await append(writer, columns, { start: 5, end: 5 });
    await append(writer, [nulls, nulls, nulls]);
    const run = await writer.finish();

    expect(asText(await read(run))).toEqual(
      asText(columns.map((values) => [...values.slice(13, 650), ...nulls])),
    );
    expect(counters).toMatchObject({ spillCount: 1, spilledRows: 837 });
  });

  test("a run may have no rows", async () => {
    const { createStore } = await createSpiller({ compression });
    const run = await createStore(schemaOf(STRING)).store.createWriter().finish();

    expect(run).toMatchObject({ rows: 0, end: run.start });
  });

  test("strings that fill a window, or share more than can be recorded, read back", async () => {
    const { createStore } = await createSpiller({ compression });
    const { write, read } = createStore(schemaOf(BINARY));
    const random = seeded(3);
    const strings = [
      Buffer.from(times(256 * KiB - 200, random)),
      Buffer.from("ab".repeat(128 * KiB - 100)),
      ...times(40, (row) => Buffer.from(`${"x".repeat(5000)}${row}`)),
    ];

    expect(asText(await read(await write([strings])))).toEqual(asText([strings]));
  });

  test("the window and the workspace may lie above 2 GiB", async () => {
    const { machine, admit, createStore } = await createSpiller(
      { compression },
      { limit: 2 * GiB + 8 * MiB },
    );
    const schema = schemaOf(int(32), int(32), int(64), BINARY, BINARY, BINARY);
    const storages = storagesOf(schema);
    const random = seeded(5);
    const days = times(2000, () => BigInt(random() % 5000));
    const texts = times(2000, (row) => (row % 9 ? Buffer.from(`${WORDS[row % 7]} ${random()}`) : null));
    const sorted = times(2000, (row) => Buffer.from(`shared prefix ${row}`));
    const columns = [days, days, days, texts, sorted, times(2000, (row) => sorted[row % 5])];
    const { block } = makeBatch(await admit(), storages, columns);
    const window = { address: 2 * GiB, size: windowBytesFor(storages, MiB) };
    const workspace = { address: 2 * GiB + 2 * MiB, size: workspaceBytesFor(storages, window.size) };

    const { store } = createStore(schema);
    const writer = store.createWriter();
    await writer.write(
      selectRange({ batch: block.address, start: 0, end: 2000 }, storages),
      window.size,
      workspace,
    );
    const { start, end, startReading } = await writer.finish();
    const fd = startReading();

    expect(readSpilledBatch(machine, store.format, { fd, position: start, end }, window, workspace)).toBe(
      end,
    );
    expect(asText(readBatch(machine, window.address, storages))).toEqual(asText(columns));
  });

  test("five hundred columns read back", async () => {
    const { createStore } = await createSpiller({ compression });
    const { write, read } = createStore(schemaOf(...times(500, (column) => (column % 2 ? STRING : int(8)))));
    const random = seeded(4);
    const value = (column) => (column % 2 ? Buffer.from(`${random()}`) : BigInt(random() % 128));
    const columns = times(500, (column) => times(40, () => value(column)));

    expect(asText(await read(await write(columns, { batchBytes: 100 * KiB })))).toEqual(asText(columns));
  });
});
