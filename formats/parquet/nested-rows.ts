// Record assembly, as in Dremel: each leaf of a nested column queues its levels and values, and a kernel makes rows
// of them.

import { type ColumnBuffers, OFFSET_BYTES, offsetAt } from "../../columns/batch.ts";
import { MAX_VALUE_BYTES, widthOf } from "../../columns/types.ts";
import {
  DECODE_SLACK,
  LEAF_PART,
  LEAVES_DISAGREE,
  PART_DEFINED,
  PART_END,
  PART_KIND,
  PART_LEAST,
  PART_QUEUE,
  PART_REPETITION,
  PART_SIZE,
  QUEUE_DEFINITIONS,
  QUEUE_HAS_ENDED,
  QUEUE_LEAF,
  QUEUE_OFFSETS,
  QUEUE_OWED,
  QUEUE_RAN_OUT,
  QUEUE_REPETITIONS,
  QUEUE_SIZE,
  QUEUE_SLOT,
  QUEUE_SLOT_COUNT,
  QUEUE_VALUE,
  QUEUE_VALUE_COUNT,
  QUEUE_VALUES,
  QUEUE_WIDTH,
  ROW_TOO_LONG,
  STEP_VALUES,
} from "../../kernels/layout/parquet.ts";
import { Arena, KiB, pieceSize, total, VECTOR_BYTES } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { StringRows } from "./columns.ts";
import type { ColumnCursor } from "./cursor.ts";
import { unpackLevels } from "./levels.ts";
import {
  openPageOf,
  passStrings,
  peekStrings,
  rowsLeftInPage,
  skipValues,
  startChunk,
  takeValues,
} from "./pages.ts";
import type { Levels, Nesting } from "./schema.ts";

export const LEAST_QUEUE_BYTES = KiB;
/** A slot of a string leaf is given room for this much text. */
const STRING_BYTES = 18;
const OVERHEAD_BYTES = QUEUE_SIZE + DECODE_SLACK + 4 * VECTOR_BYTES;

/**
 * The decoded levels and values of a nested column's leaf, from the next row on. It holds at least a row, so
 * assembling one never waits for a page. Like a cursor, it lives in its buffer between jobs.
 */
export class LeafQueue {
  readonly cursor: ColumnCursor;
  readonly address: number;
  readonly #highest: Levels;
  readonly #bytes: number;
  readonly #width: number;
  readonly #capacity: number;
  readonly #repetitions: number;
  readonly #definitions: number;
  readonly #offsets: number;
  readonly #values: number;
  readonly #room: number;

  constructor(cursor: ColumnCursor) {
    const buffer = cursor.require("queue", LEAST_QUEUE_BYTES);
    const arena = new Arena(buffer);
    this.cursor = cursor;
    this.#highest = cursor.format.highest;
    this.#bytes = buffer.size;
    this.#width = widthOf(cursor.format.storage);
    this.#capacity = Math.floor(
      (buffer.size - OVERHEAD_BYTES) / (2 + (this.#width || OFFSET_BYTES + STRING_BYTES)),
    );
    this.address = arena.take(QUEUE_SIZE);
    this.#repetitions = arena.take(this.#capacity);
    this.#definitions = arena.take(this.#capacity);
    this.#offsets = arena.take(OFFSET_BYTES * (this.#width ? 1 : this.#capacity + 1));
    this.#values = arena.next;
    this.#room = arena.room - DECODE_SLACK;
  }

  /** Takes a new queue to a row of its chunk. `leaf` is its place in its column. */
  seek(leaf: number, row: number): void {
    const { machine } = this.cursor;
    machine.kernels.fillBytes(this.address, 0, QUEUE_SIZE);
    machine.setU32(this.#offsets, 0);
    this.#set(QUEUE_REPETITIONS, this.#repetitions);
    this.#set(QUEUE_DEFINITIONS, this.#definitions);
    this.#set(QUEUE_OFFSETS, this.#offsets);
    this.#set(QUEUE_VALUES, this.#values);
    this.#set(QUEUE_WIDTH, this.#width);
    this.#set(QUEUE_LEAF, leaf);
    startChunk(this.cursor);
    if (row > 0) this.#skipRows(row);
  }

  /** Gives the starts of rows that it passed. */
  passRows(rows: number): number {
    return this.cursor.machine.kernels.passQueuedRows(this.address, rows, this.#highest.definition);
  }

  /** Drops the rows that were passed, and queues more than it had. */
  refill(): void {
    this.#compact();
    if (!this.#queueMore()) {
      const isSpent = this.#get(QUEUE_HAS_ENDED) && !this.#get(QUEUE_OWED);
      throw isSpent
        ? this.cursor.damaged("the pages hold too few rows")
        : this.cursor.shortage("queue", 2 * this.#bytes);
    }
    while (this.#queueMore());
  }

  #get(field: number): number {
    return this.cursor.machine.getU32(this.address + field);
  }

  #set(field: number, value: number): void {
    this.cursor.machine.setU32(this.address + field, value);
  }

  /** Only repetition levels tell where rows start, so those of earlier pages are read, but not their values. */
  #skipRows(row: number): void {
    const { cursor } = this;
    const { state } = cursor;
    let rows = row;
    let values = 0;
    if (this.#highest.repetition === 0) rows -= openPageOf(cursor, row);
    do {
      if (state.pageRow === state.pageRows) values = 0;
      this.#set(QUEUE_SLOT, 0);
      this.#set(QUEUE_SLOT_COUNT, 0);
      this.#queueLevels();
      rows -= this.passRows(rows);
      values += this.#get(QUEUE_VALUE);
      this.#set(QUEUE_OWED, this.#get(QUEUE_OWED) - this.#get(QUEUE_VALUE));
      this.#set(QUEUE_VALUE, 0);
    } while (this.#get(QUEUE_SLOT) === this.#get(QUEUE_SLOT_COUNT));
    skipValues(cursor, values);
  }

  #compact(): void {
    const { machine } = this.cursor;
    const { kernels } = machine;
    const slot = this.#get(QUEUE_SLOT);
    const value = this.#get(QUEUE_VALUE);
    const slots = this.#get(QUEUE_SLOT_COUNT) - slot;
    const values = this.#get(QUEUE_VALUE_COUNT) - value;
    if (values < 0) throw this.cursor.damaged("the levels disagree with those of other fields");
    const positionOf = (index: number): number =>
      this.#width ? index * this.#width : offsetAt(machine, this.#offsets, index);
    kernels.copyBytes(this.#repetitions, this.#repetitions + slot, slots);
    kernels.copyBytes(this.#definitions, this.#definitions + slot, slots);
    kernels.copyBytes(
      this.#values,
      this.#values + positionOf(value),
      positionOf(value + values) - positionOf(value),
    );
    if (!this.#width) kernels.rebaseOffsets(this.#offsets, this.#offsets + value * OFFSET_BYTES, values);
    this.#set(QUEUE_SLOT, 0);
    this.#set(QUEUE_VALUE, 0);
    this.#set(QUEUE_SLOT_COUNT, slots);
    this.#set(QUEUE_VALUE_COUNT, values);
  }

  /** False if there is no room, or nothing more. */
  #queueMore(): boolean {
    const { state, chunk } = this.cursor;
    if (this.#get(QUEUE_OWED) > 0) return this.#queueValues();
    if (this.#get(QUEUE_HAS_ENDED) || this.#get(QUEUE_SLOT_COUNT) === this.#capacity) return false;
    if (state.pageRow === state.pageRows && state.rowsReached === chunk.rows) this.#set(QUEUE_HAS_ENDED, 1);
    else this.#queueLevels();
    return true;
  }

  #queueLevels(): void {
    const { cursor } = this;
    const { machine, state, workspace } = cursor;
    const slots = this.#get(QUEUE_SLOT_COUNT);
    const count = Math.min(rowsLeftInPage(cursor), this.#capacity - slots, STEP_VALUES);
    const unpack = (kind: keyof Levels, to: number): number => {
      unpackLevels(cursor, kind, count);
      return machine.kernels.narrowLevels(to + slots, workspace.unpacked, count, this.#highest[kind]);
    };
    unpack("repetition", this.#repetitions);
    this.#set(QUEUE_OWED, unpack("definition", this.#definitions));
    this.#set(QUEUE_SLOT_COUNT, slots + count);
    state.pageRow += count;
  }

  #queueValues(): boolean {
    const { cursor } = this;
    const { machine } = cursor;
    const queued = this.#get(QUEUE_VALUE_COUNT);
    const owed = this.#get(QUEUE_OWED);
    let count = owed;
    if (this.#width) {
      takeValues(cursor, this.#values + queued * this.#width, owed);
    } else {
      const offsets = this.#offsets + queued * OFFSET_BYTES;
      count = peekStrings(cursor, { offsets, values: this.#values, room: this.#room }, owed);
      passStrings(cursor, count, offsetAt(machine, offsets, count) - offsetAt(machine, offsets, 0));
    }
    this.#set(QUEUE_VALUE_COUNT, queued + count);
    this.#set(QUEUE_OWED, owed - count);
    return count > 0;
  }
}

export function leafCount({ kind, inner }: Nesting): number {
  return kind === LEAF_PART ? 1 : total(inner, leafCount);
}

function partsBytes({ inner }: Nesting): number {
  return PART_SIZE + total(inner, partsBytes);
}

/** What a nested column takes of a job's scratch: an outcome and then its parts. */
export function assemblyBytes(root: Nesting): number {
  return VECTOR_BYTES + pieceSize(partsBytes(root));
}

/** Assembles the rows of a nested column from the queues of its leaves. */
export class NestedRows implements StringRows {
  readonly isOptional: boolean;
  readonly #machine: Machine;
  readonly #queues: readonly LeafQueue[];
  readonly #outcome: number;
  readonly #root: number;

  constructor(machine: Machine, root: Nesting, queues: readonly LeafQueue[], scratch: number) {
    this.isOptional = root.defined > 0;
    this.#machine = machine;
    this.#queues = queues;
    this.#outcome = scratch;
    this.#root = scratch + VECTOR_BYTES;
    let leaf = 0;
    const store = (address: number, part: Nesting): number => {
      machine.setU32(address + PART_KIND, part.kind);
      machine.setU32(address + PART_DEFINED, part.defined);
      machine.setU32(address + PART_LEAST, part.least);
      machine.setU32(address + PART_REPETITION, part.repetition);
      machine.setU32(address + PART_QUEUE, queues[part.kind === LEAF_PART ? leaf++ : leaf].address);
      const end = part.inner.reduce(store, address + PART_SIZE);
      machine.setU32(address + PART_END, end);
      return end;
    };
    store(this.#root, root);
  }

  peek({ validity, offsets, values }: ColumnBuffers, room: number, row: number, count: number): number {
    const { kernels, view } = this.#machine;
    const { cursor } = this.#queues[0];
    for (;;) {
      const rows = kernels.assembleRows(
        this.#root,
        this.#outcome,
        validity,
        offsets,
        values,
        room,
        row,
        count,
      );
      if (rows > 0) return rows;
      const outcome = view.getInt32(this.#outcome, true);
      if (outcome === ROW_TOO_LONG || outcome > MAX_VALUE_BYTES) throw cursor.tooLarge();
      if (outcome === LEAVES_DISAGREE) throw cursor.damaged("the levels disagree, or a map has a null key");
      if (outcome >= 0) return 0;
      this.#queues[QUEUE_RAN_OUT - outcome].refill();
    }
  }

  pass(rows: number): void {
    for (const queue of this.#queues) queue.passRows(rows);
  }

  nextLength(): number {
    // With less than no room, not even a null is written.
    const offsets = this.#outcome + 4;
    this.#machine.setU32(offsets, 0);
    this.peek({ validity: 0, offsets, values: 0 }, -1, 0, 1);
    return this.#machine.getU32(this.#outcome);
  }
}
