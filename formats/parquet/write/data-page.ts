import * as layout from "../../../kernels/layout/parquet-write.ts";
import { type Arena, pieceSize } from "../../../memory/arena.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { bitWidth } from "../bit-width.ts";
import { Encoding, PageType, PhysicalType } from "../enums.ts";
import { LENGTH_PREFIX_BYTES } from "../length-prefix.ts";
import { DATA_PAGE } from "../structs.ts";
import type { Compressor } from "./compression.ts";
import { findCodes } from "./dictionary.ts";
import type { ValueFormat } from "./leaf-types.ts";
import { type Page, pageRoom, writePage } from "./page.ts";
import { i32, struct } from "./thrift.ts";

const LEVEL_BYTES = 2;
/** What runs may take beyond the packed bits of their values. */
const RUN_OVERHEAD = 32;

/** A leaf as a task knows it: where its sink lies among its column's, and its highest levels. */
export interface LeafState extends ValueFormat {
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

export interface DataPage extends Page {
  readonly levels: number;
  readonly values: number;
  readonly usesDictionary: boolean;
}

export function amountIn(machine: Machine, sink: number): Amount {
  return {
    levels: machine.getU32(sink + layout.SINK_LEVEL_COUNT),
    values: machine.getU32(sink + layout.SINK_VALUE_COUNT),
    bytes: machine.getU32(sink + layout.SINK_VALUE_BYTES),
  };
}

/** Empties a sink. Until it is given buffers, it only counts. */
export function resetSink(machine: Machine, { conversion, width }: LeafState, sink: number): void {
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

export function giveBuffers(
  machine: Machine,
  leaf: LeafState,
  sink: number,
  most: Amount,
  scratch: Arena,
): void {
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
