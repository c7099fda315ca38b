// Shreds a column's rows into the levels and values of each leaf, as in Dremel, and encodes those as a data page.

import type { Slice } from "../../../columns/selection.ts";
import { nodesOf } from "../../../columns/type-tree.ts";
import { isNested, type Member } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import * as layout from "../../../kernels/layout/parquet.ts";
import {
  FAULT_INTERVAL,
  FAULT_NULL_IN_VARIANT,
  FAULT_NULL_KEY,
  FAULT_OVERFLOW,
  SINK_FAULT,
  SINK_IS_REQUIRED,
  SINK_SIZE,
} from "../../../kernels/layout/parquet.ts";
import { type Arena, pieceSize } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { bitWidth, DATA_PAGE, Encoding, LENGTH_PREFIX_BYTES, PageType, PhysicalType } from "../metadata.ts";
import { findCodes } from "./dictionary.ts";
import { type Compressor, type EncodedPage, pageRoom, writePage } from "./page.ts";
import type { FileSchema, ValueFormat } from "./schema.ts";
import { i32, struct } from "./thrift.ts";

const LEVEL_BYTES = 2;
/** What runs may take beyond the packed bits of their values. */
const RUN_OVERHEAD = 32;

/** A leaf as a task knows it: where its sink lies among its column's, and its highest levels. */
interface LeafState extends ValueFormat {
  readonly sinkOffset: number;
  readonly repetition: number;
  readonly definition: number;
}

/** What is in a sink, or would be. */
export interface Amount {
  readonly levels: number;
  readonly values: number;
  readonly bytes: number;
}

export interface DataPage extends EncodedPage {
  readonly levels: number;
  readonly values: number;
  readonly usesDictionary: boolean;
}

function amountIn(machine: Machine, sink: number): Amount {
  return {
    levels: machine.getU32(sink + layout.SINK_LEVEL_COUNT),
    values: machine.getU32(sink + layout.SINK_VALUE_COUNT),
    bytes: machine.getU32(sink + layout.SINK_VALUE_BYTES),
  };
}

/** Empties a sink. Until it is given buffers, it only counts. */
function resetSink(machine: Machine, { conversion, width }: LeafState, sink: number): void {
  machine.kernels.fillBytes(sink, 0, layout.SINK_IS_REQUIRED);
  machine.setU32(sink + layout.SINK_CONVERSION, conversion);
  machine.setU32(sink + layout.SINK_WIDTH, width);
}

function mostLevelBytes(highest: number, levels: number): number {
  return highest === 0 ? 0 : LENGTH_PREFIX_BYTES + Math.ceil(levels / 8) * bitWidth(highest) + RUN_OVERHEAD;
}

/** The levels are put just before the values, so that the body is in one piece. */
function bufferSizes({ repetition, definition }: LeafState, { levels, bytes }: Amount) {
  const definitions = pieceSize(levels * LEVEL_BYTES + layout.PAGE_SLACK);
  return {
    repetitions: repetition > 0 ? definitions : 0,
    definitions,
    head: pieceSize(mostLevelBytes(repetition, levels) + mostLevelBytes(definition, levels)),
    values: pieceSize(bytes + RUN_OVERHEAD + layout.PAGE_SLACK),
  };
}

/** The scratch that a page of at most this amount is made in, and the room for the finished page. */
export function dataPageNeeds(leaf: LeafState, most: Amount): { scratch: number; room: number } {
  const { repetitions, definitions, head, values } = bufferSizes(leaf, most);
  return { scratch: repetitions + definitions + head + values, room: pageRoom(head + values) };
}

function giveBuffers(machine: Machine, leaf: LeafState, sink: number, most: Amount, scratch: Arena): void {
  const { repetitions, definitions, head, values } = bufferSizes(leaf, most);
  machine.setU32(sink + layout.SINK_REPETITIONS, repetitions && scratch.take(repetitions));
  machine.setU32(sink + layout.SINK_DEFINITIONS, scratch.take(definitions));
  machine.setU32(sink + layout.SINK_VALUES, scratch.take(head + values) + head);
}

/** Encodes the levels in `spare`, and moves them to end at `end`. Returns their length. */
function prependLevels(machine: Machine, leaf: LeafState, sink: number, spare: number, end: number): number {
  const count = machine.getU32(sink + layout.SINK_LEVEL_COUNT);
  let length = 0;
  const append = (field: number, highest: number): void => {
    const levels = machine.getU32(sink + field);
    const bytes = machine.kernels.parquetWriteRuns(
      spare + length + LENGTH_PREFIX_BYTES,
      levels,
      count,
      bitWidth(highest),
    );
    machine.setU32(spare + length, bytes);
    length += LENGTH_PREFIX_BYTES + bytes;
  };
  if (leaf.repetition > 0) append(layout.SINK_REPETITIONS, leaf.repetition);
  append(layout.SINK_DEFINITIONS, leaf.definition);
  machine.kernels.copyBytes(end - length, spare, length);
  return length;
}

/** Puts the codes in the place of the values, and returns their length. */
function writeCodes(machine: Machine, entries: number, codes: number, count: number, to: number): number {
  const bits = bitWidth(Math.max(entries - 1, 1));
  machine.view.setUint8(to, bits);
  return 1 + machine.kernels.parquetWriteRuns(to + 1, codes, count, bits);
}

/**
 * Makes a page of what is in the leaf's sink, and widens the leaf's bounds.
 *
 * @param dictionary 0 for none
 */
export function writeDataPage(
  machine: Machine,
  compressor: Compressor,
  leaf: LeafState,
  { sink, bounds, dictionary, room }: Record<"sink" | "bounds" | "dictionary" | "room", number>,
): DataPage {
  const { levels, values, bytes } = amountIn(machine, sink);
  const address = machine.getU32(sink + layout.SINK_VALUES);
  const levelBytes = prependLevels(machine, leaf, sink, room, address);

  // The definition levels are no longer needed, and there are at least as many of them as codes.
  const codes = machine.getU32(sink + layout.SINK_DEFINITIONS);
  const entries = dictionary
    ? findCodes(machine, dictionary, codes, { address, count: values, width: leaf.width })
    : undefined;
  let distinctBytes = bytes;
  // Strings are slow to compare, so each is compared once.
  if (entries !== undefined && leaf.width === 0) {
    machine.kernels.fillBytes(compressor.table, 0, Math.ceil(entries / 8));
    distinctBytes = machine.kernels.parquetListEntries(address, dictionary, codes, values, compressor.table);
  }
  if (leaf.order !== layout.ORDER_NONE)
    machine.kernels.parquetWidenBounds(bounds, address, distinctBytes, leaf.width, leaf.order);

  let valueBytes = bytes;
  if (entries !== undefined) {
    valueBytes = writeCodes(machine, entries, codes, values, address);
  } else if (leaf.physical === PhysicalType.boolean) {
    machine.kernels.parquetPackBooleans(address, values);
    valueBytes = Math.ceil(values / 8);
  }
  const encoding = entries === undefined ? Encoding.plain : Encoding.rleDictionary;
  const header = {
    type: i32(PageType.data),
    data: struct(DATA_PAGE, {
      count: i32(levels),
      encoding: i32(encoding),
      definitionEncoding: i32(Encoding.rle),
      repetitionEncoding: i32(Encoding.rle),
    }),
  };
  const body = { address: address - levelBytes, size: levelBytes + valueBytes };
  return {
    levels,
    values,
    usesDictionary: entries !== undefined,
    ...writePage(machine, compressor, header, body, room),
  };
}

/** A column as a task knows it. Each node of its type tree has a sink, which all columns use in turn. */
export interface ColumnState {
  readonly name: string;
  readonly index: number;
  readonly tree: number;
  readonly required: readonly boolean[];
  readonly leaves: readonly LeafState[];
}

export function columnState(column: Member, index: number, file: FileSchema, tree: number): ColumnState {
  const sinks = nodesOf(column).flatMap(({ type }, node) => (isNested(type) ? [] : node * SINK_SIZE));
  const leaves = file.leaves[index].map(({ format, repetition, definition }, leaf) => ({
    repetition,
    definition,
    sinkOffset: sinks[leaf],
    ...format,
  }));
  return { name: column.name, index, tree, required: file.required[index], leaves };
}

function checkFault(column: string, fault: number): void {
  const remedy = "Leave the column out, or write Arrow.";
  if (fault === FAULT_OVERFLOW) {
    const problem = "has more digits than its decimal type, or more seconds than Parquet's milliseconds hold";
    throw new SpillwayError("OVERFLOW", `A value in column "${column}" ${problem}. ${remedy}`);
  }
  if (fault === FAULT_INTERVAL) {
    const problem = "is negative, finer than a millisecond or over 1,193 hours, which Parquet cannot hold";
    throw new SpillwayError("OVERFLOW", `An interval in column "${column}" ${problem}. ${remedy}`);
  }
  if (fault === FAULT_NULL_IN_VARIANT)
    throw new SpillwayError(
      "INVALID_INPUT",
      `A variant in column "${column}" lacks its metadata or value. ${remedy}`,
    );
  if (fault === FAULT_NULL_KEY) {
    const problem = "has a null key, which Parquet cannot hold";
    throw new SpillwayError("INVALID_INPUT", `A map in column "${column}" ${problem}. ${remedy}`);
  }
}

/**
 * Puts the rows in the column's sinks, and gives what is then in that of each leaf.
 *
 * @param buffers without them the sinks only count, and give the most that there would be
 */
export function shred(
  machine: Machine,
  { name, index, tree, required, leaves }: ColumnState,
  sinks: number,
  slices: readonly Slice[],
  buffers?: { readonly most: readonly Amount[]; readonly scratch: Arena },
): Amount[] {
  for (const [node, isRequired] of required.entries())
    machine.setU32(sinks + node * SINK_SIZE + SINK_IS_REQUIRED, Number(isRequired));
  for (const [place, leaf] of leaves.entries()) {
    resetSink(machine, leaf, sinks + leaf.sinkOffset);
    if (buffers) giveBuffers(machine, leaf, sinks + leaf.sinkOffset, buffers.most[place], buffers.scratch);
  }
  for (const { batch, start, end } of slices)
    machine.kernels.parquetShred(tree, sinks, batch, index, start, end - start);
  if (buffers)
    for (const { sinkOffset } of leaves) checkFault(name, machine.getU32(sinks + sinkOffset + SINK_FAULT));
  return leaves.map(({ sinkOffset }) => amountIn(machine, sinks + sinkOffset));
}
