// Calls kernels on drawn rows, with no pool or operator in between. Rows are arrays of stored values.
import { packSlices, placeSlices, sliceTableBytes } from "../../columns/selection.ts";
import { widthOf } from "../../columns/types.ts";
import { BYTES, FLOATING, SIGNED } from "../../kernels/layout/batch.ts";
import { acquireMemory } from "../../memory/shared-memory.ts";
import { Arena, GiB, KiB, MiB, VECTOR_BYTES } from "../../memory/sizes.ts";
import { mergeRound } from "../../operators/runs/run-tasks.ts";
import { kernelModule, Machine } from "../../runtime/machine.ts";
import { compareValues } from "./aggregate-model.ts";
import { POISON } from "./guards.ts";
import { randomIntegers } from "./tables.ts";
import { makeBatch, readBatch } from "./values.ts";

const GUARD_BYTES = 64;
export const machine = new Machine(kernelModule(), acquireMemory(2 * GiB + 16 * MiB));

export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

/** Its blocks start near 2 GiB, where an address that is taken for signed turns negative. */
export class KernelRig {
  #arena;
  #guards = [];

  constructor(seed) {
    this.random = randomIntegers(Math.imul(seed, 0x9e3779b1));
    this.#arena = new Arena({ address: 2 * GiB - this.random(512) * VECTOR_BYTES, size: 16 * MiB });
  }

  oneOf(...choices) {
    return choices[this.random(choices.length)];
  }

  /** Poisoned, and followed by a guard. */
  block(size) {
    const address = this.#arena.take(size + GUARD_BYTES);
    machine.bytes(address, size + GUARD_BYTES).fill(POISON);
    this.#guards.push(address + size);
    return { address, size };
  }

  get wrotePastABlock() {
    return this.#guards.some((guard) => machine.bytes(guard, GUARD_BYTES).some((byte) => byte !== POISON));
  }

  /** Gives a function that draws a column's values: of a narrow range or of the widest, with or without nulls. */
  values(storage) {
    const draw = this.#valuesWithoutNulls(storage);
    const nullPercent = this.oneOf(0, 0, 0, 3, 50);
    return () => (this.random(100) < nullPercent ? null : draw());
  }

  #valuesWithoutNulls(storage) {
    if (storage === BYTES) return () => Buffer.from("ab".repeat(this.random(20)) + this.oneOf("", "a", "c"));
    if (storage & FLOATING) return () => this.random(40) / 4 - 5;
    const bits = 8 * widthOf(storage);
    const least = storage & SIGNED ? -(1n << BigInt(bits - 1)) : 0n;
    const greatest = least + (1n << BigInt(bits)) - 1n;
    const unsigned = (width) => BigInt.asUintN(width, (BigInt(this.random(2 ** 32)) ** 5n) >> 16n);
    const base = this.oneOf(least, (least + greatest) / 2n - 2n, greatest - 7n);
    return this.oneOf(
      () => base + unsigned(3),
      () => least + unsigned(bits),
      () => this.oneOf(least, least + 1n, greatest - 1n, greatest),
      () => (this.random(30) === 0 ? this.oneOf(least, greatest) : base + unsigned(3)),
    );
  }

  batch(storages, rows) {
    const context = { scope: { machine }, reservation: { tryReserve: (size) => this.block(size) } };
    const columns = storages.map((_, column) => rows.map((row) => row[column]));
    return makeBatch(context, storages, columns).block.address;
  }

  /** A slice for each list of rows, amid rows from `drawOther` that are not part of it. */
  slices(storages, lists, drawOther) {
    return lists.map((rows) => {
      const start = this.oneOf(0, 1, 11);
      const batch = this.batch(storages, [...times(start, drawOther), ...rows, drawOther()]);
      return { batch, start, end: start + rows.length };
    });
  }

  table(slices) {
    return placeSlices(machine, packSlices(slices), new Arena(this.block(sliceTableBytes(slices.length))));
  }

  /** Merges a round, and gives the rows of its batch. */
  round(jobs, { spec, slices, scratchBytes, storages, isLast }) {
    const output = this.block(512 * KiB);
    const scratch = this.block(sliceTableBytes(slices.length) + scratchBytes);
    const dictionaries = isLast ? [] : undefined;
    mergeRound(
      machine,
      jobs,
      { spec, dictionaries },
      { slices: packSlices(slices) },
      new Arena(scratch),
      output,
    );
    return readRows(output.address, storages);
  }
}

export function readRows(batch, storages) {
  const columns = readBatch(machine, batch, storages);
  return times(columns[0].length, (row) => columns.map((values) => values[row]));
}

/** A line for each row, which compares far faster than bigints and buffers do. */
export const show = (rows) => rows.map((row) => row.map(String).join(" | ")).join("\n");

export function byKeys(keys) {
  return (left, right) => {
    for (const { column, storage, descending, nullsFirst } of keys) {
      const [a, b] = [left[column], right[column]];
      if (a === null && b === null) continue;
      if (a === null || b === null) return (a === null) === nullsFirst ? -1 : 1;
      const order = storage === BYTES ? Buffer.compare(a, b) : compareValues(a, b);
      if (order !== 0) return descending ? -order : order;
    }
    return 0;
  };
}
