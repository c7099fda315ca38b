import { SLICE_BATCH, SLICE_END, SLICE_SIZE, SLICE_START, SOURCE_SIZE } from "../kernels/layout/slices.ts";
import { type Arena, pieceSize } from "../memory/arena.ts";
import type { Machine } from "../runtime/machine.ts";
import { type Storage, widthOf } from "./storage.ts";

export const REF_BYTES = 4;

export interface Slice {
  readonly batch: number;
  readonly start: number;
  readonly end: number;
}

/** Slices as kernels read them, which is also the cheapest form to send to a worker. */
export type PackedSlices = Uint32Array;

/** Slices in a job's scratch. Refs name their rows: see kernels/layout/slices.ts. */
export interface SliceTable {
  readonly address: number;
  readonly count: number;
  readonly rows: number;
  readonly rowBits: number;
  /** Room for the sources of one column at a time. */
  readonly sources: number;
}

const WORDS = SLICE_SIZE / 4;

export function packSlices(slices: readonly Slice[]): PackedSlices {
  const packed = new Uint32Array(slices.length * WORDS);
  for (let index = 0; index < slices.length; index++) {
    packed[index * WORDS + SLICE_BATCH / 4] = slices[index].batch;
    packed[index * WORDS + SLICE_START / 4] = slices[index].start;
    packed[index * WORDS + SLICE_END / 4] = slices[index].end;
  }
  return packed;
}

export function sliceAt(machine: Machine, table: SliceTable, index: number): Slice {
  const slice = table.address + index * SLICE_SIZE;
  return {
    batch: machine.getU32(slice + SLICE_BATCH),
    start: machine.getU32(slice + SLICE_START),
    end: machine.getU32(slice + SLICE_END),
  };
}

export function sliceTableBytes(count: number): number {
  return pieceSize(count * SLICE_SIZE) + count * SOURCE_SIZE;
}

/** How many bits it takes to tell `count` things apart. */
export function bitsFor(count: number): number {
  return count <= 1 ? 0 : 32 - Math.clz32(count - 1);
}

export function placeSlices(machine: Machine, slices: PackedSlices, scratch: Arena): SliceTable {
  const count = slices.length / WORDS;
  const address = scratch.take(slices.byteLength);
  new Uint32Array(machine.view.buffer, address, slices.length).set(slices);
  let rows = 0;
  let longest = 0;
  for (let word = 0; word < slices.length; word += WORDS) {
    const length = slices[word + SLICE_END / 4] - slices[word + SLICE_START / 4];
    rows += length;
    longest = Math.max(longest, length);
  }
  return { address, count, rows, rowBits: bitsFor(longest), sources: scratch.take(count * SOURCE_SIZE) };
}

export function placeBatch(machine: Machine, batch: number, rows: number, scratch: Arena): SliceTable {
  return placeSlices(machine, packSlices([{ batch, start: 0, end: rows }]), scratch);
}

/** Points the table's sources at a column, and says whether that may hold nulls. */
export function visitColumn(machine: Machine, table: SliceTable, column: number, storage: Storage): boolean {
  return (
    machine.kernels.loadSources(table.sources, table.address, table.count, column, widthOf(storage)) !== 0
  );
}
