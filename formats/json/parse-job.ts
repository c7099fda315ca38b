// Parses a chunk of JSON in any layout into a batch. One kernel finds where each wanted key's value lies in each
// row, and another then converts a column at a time.

import { BatchBuilder, batchBytesFor, bitmapBytes, OFFSET_BYTES } from "../../columns/batch.ts";
import { nodesOf, storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import {
  MAX_VALUE_BYTES,
  type Member,
  rootOf,
  type Schema,
  type Storage,
  storagesOf,
  widthOf,
} from "../../columns/types.ts";
import { F32, NODE_END, NODE_SIZE, NODE_STORAGE } from "../../kernels/layout/batch.ts";
import * as layout from "../../kernels/layout/text.ts";
import {
  IS_GIVEN,
  NO_ROOM,
  NOTE_CASE_LENGTHS,
  NOTE_FLAGS,
  NOTE_PRECISION,
  SKIPS_NEW_KEYS,
  SKIPS_NEW_NULLS,
  TEXT_SPAN_SIZE,
} from "../../kernels/layout/text.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, clamp, MiB, pieceSize, total, VECTOR_BYTES } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { ParsedChunk, ScannedChunk } from "../text/chunk.ts";
import { readFloat, readGivenFloat } from "../text/floats.ts";

/** What is read of each line. */
export interface JsonRequest {
  readonly schema: Schema;
  /** The columns whose types the caller gave. */
  readonly given: ReadonlySet<string>;
  readonly wantsAllColumns: boolean;
  /** Keys that are not read, and are not new either. */
  readonly passedOver: readonly string[];
  /** If so, a new key is reported even where it is null, since it can still get its column or field. */
  readonly mayReadAgain: boolean;
  /** If so, a new key is reported where it may be one of the columns in another case. */
  readonly mindsCase: boolean;
}

/** A request as bytes, so that thousands of fields cost each job no more than a copy. */
export interface JsonPlan {
  /** The type tree of a row, as if it lay at address 0, and then the notes on its nodes. */
  readonly image: Uint8Array;
  readonly notes: number;
  readonly nodeCount: number;
  readonly longestName: number;
  readonly storages: readonly Storage[];
  /** The columns, and after them the keys that are passed over. */
  readonly keyCount: number;
}

/** A bit that names of one length share. Few others have it, so most keys need no closer look. */
export function lengthBit(name: string): number {
  return 1 << (Buffer.byteLength(name) % 32);
}

/** @param keyOf how the input spells a column */
export function planOf(request: JsonRequest, keyOf: (name: string) => string): JsonPlan {
  const { schema, given, wantsAllColumns, passedOver, mayReadAgain, mindsCase } = request;
  const keys = [...schema, ...passedOver.map((name): Member => ({ name, type: { kind: "null" } }))];
  const root = rootOf(keys.map(({ name, type }) => ({ name: keyOf(name), type })));
  const nodes = nodesOf(root);
  const notes = pieceSize(typeTreeBytes(root));
  const image = Buffer.alloc(notes + nodes.length * NODE_SIZE);
  const setU32 = (at: number, value: number): void => void image.writeUInt32LE(value, at);
  storeTypeTree({ setU32, bytes: (at, length) => image.subarray(at, at + length) }, root, 0);

  const inferredFlags = mayReadAgain ? 0 : SKIPS_NEW_NULLS;
  setU32(notes + NOTE_FLAGS, wantsAllColumns ? inferredFlags : SKIPS_NEW_KEYS);
  if (mindsCase)
    setU32(notes + NOTE_CASE_LENGTHS, schema.reduce((bits, { name }) => bits | lengthBit(name), 0) >>> 0);
  let at = notes;
  for (const column of schema) {
    for (const { type } of nodesOf(column)) {
      at += NODE_SIZE;
      setU32(at + NOTE_FLAGS, given.has(column.name) ? IS_GIVEN | SKIPS_NEW_NULLS : inferredFlags);
      if (type.kind === "decimal") setU32(at + NOTE_PRECISION, type.precision);
    }
  }
  const longestName = nodes.reduce((longest, { name }) => Math.max(longest, Buffer.byteLength(name)), 0);
  return {
    image,
    notes,
    nodeCount: nodes.length,
    longestName,
    storages: storagesOf(schema),
    keyCount: keys.length,
  };
}

/** As `\u0041` for one byte. */
const LONGEST_ESCAPE = 6;
/** The room for a key also serves for a date. */
const LEAST_KEY_ROOM = 256;

function sizesOf({
  image,
  nodeCount,
  longestName,
}: JsonPlan): Record<"state" | "members" | "image" | "spans" | "key", number> {
  return {
    state: layout.JSON_SIZE,
    members: 4 * 2 ** Math.ceil(Math.log2(4 * nodeCount)),
    image: image.length,
    spans: nodeCount * layout.TEXT_SPAN_SIZE,
    key: LEAST_KEY_ROOM + LONGEST_ESCAPE * longestName + VECTOR_BYTES,
  };
}

/** The part of a job's scratch that does not grow with its rows. */
export function parserBytes(plan: JsonPlan): number {
  return total(Object.values(sizesOf(plan)), pieceSize);
}

interface Fault {
  readonly code: number;
  readonly at: number;
  /** For a `MISFIT`: the number of its node in the tree. */
  readonly node?: number;
}

/** What the JSON kernels work with. See kernels/layout/text.ts. */
class ParserState {
  readonly address: number;
  readonly root: number;
  /** The rest of the scratch. */
  readonly index: number;
  readonly #machine: Machine;
  readonly #notesDistance: number;

  constructor(machine: Machine, plan: JsonPlan, scratch: Extent) {
    const sizes = sizesOf(plan);
    const arena = new Arena(scratch);
    const state = arena.take(sizes.state);
    const members = arena.take(sizes.members);
    this.#machine = machine;
    this.#notesDistance = plan.notes;
    this.address = state;
    this.root = arena.take(sizes.image);
    machine.kernels.fillBytes(state, 0, this.root - state);
    machine.bytes(this.root, sizes.image).set(plan.image);
    machine.setU32(state + layout.JSON_NOTES_DISTANCE, plan.notes);
    machine.setU32(state + layout.JSON_MEMBERS, members);
    machine.setU32(state + layout.JSON_MEMBERS_MASK, sizes.members / 4 - 1);
    machine.setU32(state + layout.JSON_KEY, arena.take(sizes.key));
    machine.setU32(state + layout.JSON_KEY_ROOM, sizes.key - VECTOR_BYTES);
    machine.kernels.prepareJsonParser(state, this.root, arena.take(sizes.spans));
    this.index = arena.next;
  }

  /** Unset if no kernel has failed. */
  get fault(): Fault | undefined {
    const [code, at] = [this.#field(layout.JSON_FAULT), this.#field(layout.JSON_FAULT_AT)];
    if (code === layout.MISFIT) return this.#misfit(at, this.#field(layout.JSON_FAULT_NODE));
    return code === 0 ? undefined : { code, at };
  }

  /** Gives the node of the column after `previous`, or of the first. */
  beginColumn(previous: number | undefined, output: Extent): number {
    this.#machine.setU32(this.address + layout.JSON_LIMIT, output.address + output.size);
    this.#machine.setU32(this.address + layout.JSON_UNDECIDED, 0);
    return previous === undefined ? this.root + NODE_SIZE : this.#machine.getU32(previous + NODE_END);
  }

  /** Stores the floats that the kernel left undecided. Gives the first that its type does not hold. */
  settleFloats(): Fault | undefined {
    const machine = this.#machine;
    let fault: Fault | undefined;
    let entry = this.#field(layout.JSON_UNDECIDED);
    for (; entry !== 0; entry = machine.getU32(entry + layout.FLOAT_PREVIOUS)) {
      const at = machine.getU32(entry);
      const text = Buffer.from(
        machine.view.buffer,
        at,
        machine.getU32(entry + layout.TEXT_END) - at,
      ).toString();
      const target = machine.getU32(entry + layout.FLOAT_TARGET);
      const node = machine.getU32(entry + layout.FLOAT_NODE);
      const isNarrow = machine.getU32(node + NODE_STORAGE) === F32;
      const isGiven = machine.getU32(node + this.#notesDistance + layout.NOTE_FLAGS) & layout.IS_GIVEN;
      const { value, survives } = readFloat(text);
      const given = isGiven && (survives || value !== 0) ? readGivenFloat(text, isNarrow ? 4 : 8) : undefined;
      if (isGiven ? given === undefined : !survives) fault = this.#misfit(at, node);
      else if (isNarrow) machine.view.setFloat32(target, given ?? value, true);
      else machine.view.setFloat64(target, value, true);
    }
    return fault;
  }

  #field(offset: number): number {
    return this.#machine.getU32(this.address + offset);
  }

  #misfit(at: number, node: number): Fault {
    return { code: layout.MISFIT, at, node: (node - this.root) / NODE_SIZE };
  }
}

const MOST_INDEX_BYTES = MiB;
const ROOM_GROWTH = 1.5;

interface RowFault extends Fault {
  /** Unset if the fault showed before any value was converted. */
  readonly column?: number;
}

interface ParsedJson extends ParsedChunk {
  /** Of the row after `bytes`. It is reported only with no rows, so the first fault in the input is the one seen. */
  readonly fault?: RowFault;
}

function indexStride({ keyCount }: JsonPlan): number {
  return (keyCount + 1) * TEXT_SPAN_SIZE;
}

/** What a job needs beside its output, and the rows that it can then take. */
export function jsonScratch(plan: JsonPlan): {
  scratchBytes(textBytes: number): number;
  maxRows(scratchBytes: number): number;
} {
  const [fixed, stride] = [parserBytes(plan), indexStride(plan)];
  return {
    scratchBytes: (textBytes) => fixed + clamp(textBytes, 2 * stride, MOST_INDEX_BYTES),
    maxRows: (scratchBytes) => Math.floor((scratchBytes - fixed) / stride) - 1,
  };
}

class ChunkParse {
  readonly #machine: Machine;
  readonly #plan: JsonPlan;
  readonly #chunk: ScannedChunk;
  readonly #state: ParserState;
  readonly #stride: number;

  constructor(machine: Machine, plan: JsonPlan, chunk: ScannedChunk) {
    this.#machine = machine;
    this.#plan = plan;
    this.#chunk = chunk;
    this.#state = new ParserState(machine, plan, chunk.scratch);
    this.#stride = indexStride(plan);
  }

  run(layout: number): ParsedJson {
    const { text, output, maxRows, isFirst, isLast } = this.#chunk;
    const { address, root, index } = this.#state;
    let rows = this.#machine.kernels.indexJsonRows(
      address,
      root,
      text.address,
      text.address + text.size,
      index,
      maxRows,
      layout,
      isFirst,
      isLast,
    );
    let fault: RowFault | undefined = this.#state.fault;
    while (rows > 0) {
      fault = this.#writeBatch(rows);
      if (fault === undefined) return { rows, bytes: this.#rowStart(rows) - text.address };
      if (fault.code !== NO_ROOM) {
        while (this.#rowStart(rows) > fault.at) rows--;
      } else if (rows === 1 && output.size < MAX_VALUE_BYTES) {
        const likely = batchBytesFor(this.#plan.storages, 1, this.#rowStart(1) - this.#rowStart(0));
        const neededBytes = Math.ceil(
          clamp(likely, ROOM_GROWTH * output.size, Math.max(likely, MAX_VALUE_BYTES)),
        );
        return { rows: 0, bytes: 0, neededBytes };
      } else rows >>= 1;
    }
    return { rows, bytes: this.#rowStart(0) - text.address, fault };
  }

  #rowStart(row: number): number {
    return this.#machine.getU32(this.#state.index + row * this.#stride);
  }

  #writeBatch(rows: number): RowFault | undefined {
    const { kernels } = this.#machine;
    const { storages } = this.#plan;
    const state = this.#state;
    const builder = new BatchBuilder(this.#machine, this.#chunk.output, storages.length);
    let node: number | undefined;
    for (const [column, storage] of storages.entries()) {
      const width = widthOf(storage);
      const fixedBytes = width > 0 ? rows * width : (rows + 1) * OFFSET_BYTES;
      if (pieceSize(bitmapBytes(rows)) + pieceSize(fixedBytes) > builder.room)
        return { code: NO_ROOM, at: 0 };
      const validity = builder.take(bitmapBytes(rows));
      const offsets = width > 0 ? 0 : builder.take(fixedBytes);
      const values = builder.next;
      const spans = state.index + (column + 1) * TEXT_SPAN_SIZE;
      node = state.beginColumn(node, this.#chunk.output);
      const end =
        kernels.convertJsonColumn(
          state.address,
          node,
          spans,
          this.#stride,
          rows,
          validity,
          offsets,
          values,
        ) >>> 0;
      const fault = end === 0 ? state.fault : state.settleFloats();
      if (fault) return { ...fault, column };
      builder.take(end - values);
      builder.setColumn(column, {
        validity: kernels.countSetBits(validity, rows) < rows ? validity : 0,
        offsets,
        values,
      });
    }
    builder.finish(rows);
    return undefined;
  }
}

export const parseJsonJob = defineJob(
  "parseJson",
  (machine, { plan, layout, chunk }: { plan: JsonPlan; layout: number; chunk: ScannedChunk }) =>
    new ChunkParse(machine, plan, chunk).run(layout),
);
