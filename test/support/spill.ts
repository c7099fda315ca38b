import { selectRange } from "../../columns/selection.ts";
import { storagesOf } from "../../columns/types.ts";
import { KiB } from "../../memory/sizes.ts";
import { windowBytesFor, workspaceBytesFor } from "../../spill/spill-format.ts";
import { readSpilledBatch } from "../../spill/spill-reader.ts";
import { SpillStore } from "../../spill/spill-writer.ts";
import { createHarness, POISON } from "./harness.ts";
import { makeBatch, readBatch } from "./values.ts";

export const SETTINGS = ["none", "auto", "lz4", "zstd"];
export const STRING = { kind: "string" };
export const BINARY = { kind: "binary" };
export const int = (bits, signed = true) => ({ kind: "int", bits, signed });
export const schemaOf = (...types) => types.map((type, column) => ({ name: `c${column}`, type }));
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const GUARD_BYTES = 64;

/** Spills columns of stored values and reads them back, in blocks of just the promised sizes. */
export async function createSpiller(spill = {}, options = {}) {
  const harness = await createHarness({ spill, ...options });
  const { machine, scope, spillSpace } = harness;
  const context = await harness.admit();

  async function guarded(size, use) {
    const block = context.reservation.tryReserve(size + 2 * GUARD_BYTES);
    const address = block.address + GUARD_BYTES;
    const [outcome] = await Promise.allSettled([(async () => use({ address, size }))()]);
    for (const guard of [block.address, address + size]) {
      if (machine.bytes(guard, GUARD_BYTES).some((byte) => byte !== POISON))
        throw new Error("A block overflowed.");
    }
    block.release();
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  }

  function createStore(schema) {
    const store = new SpillStore(scope, spillSpace, context.spilled, schema);
    const storages = storagesOf(schema);
    let largestWindow = 0;

    async function append(
      writer,
      columns,
      { batchBytes = 256 * KiB, start = 0, end = columns[0].length } = {},
    ) {
      const { block } = makeBatch(context, storages, columns);
      const selection = selectRange({ batch: block.address, start, end }, storages);
      const windowBytes = windowBytesFor(storages, batchBytes);
      largestWindow = Math.max(largestWindow, windowBytes);
      await guarded(workspaceBytesFor(storages, windowBytes), (space) =>
        writer.write(selection, windowBytes, space),
      );
      block.release();
    }

    async function write(columns, options) {
      const writer = store.createWriter();
      await append(writer, columns, options);
      return writer.finish();
    }

    function readBatches({ start, end, startReading }) {
      const fd = startReading();
      return guarded(largestWindow, (window) =>
        guarded(workspaceBytesFor(storages, largestWindow), (space) => {
          const batches = [];
          for (let position = start; position < end; ) {
            const next = readSpilledBatch(machine, store.format, { fd, position, end }, window, space);
            batches.push({ position, columns: readBatch(machine, window.address, storages) });
            position = next;
          }
          return batches;
        }),
      );
    }

    async function read(run) {
      const batches = await readBatches(run);
      return storages.map((_, column) => batches.flatMap(({ columns }) => columns[column]));
    }

    return { store, append, write, readBatches, read };
  }

  return { ...harness, counters: context.spilled, createStore };
}

/** Comparing thousands of Buffers and bigints one by one would take most of a test's time. */
export function asText(columns) {
  const show = (value) =>
    Buffer.isBuffer(value) ? `x${value.toString("hex")}` : Object.is(value, -0) ? "-0" : `${value}`;
  return columns.map((values) => values.map(show).join(" "));
}

/** Uniform 32-bit integers from a seed. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return (again ^ (again >>> 15)) >>> 0;
  };
}
