// The delta encodings and BYTE_STREAM_SPLIT are expanded to PLAIN, a window at a time, so that one path
// serves every type from there on.
import { MAX_VALUE_BYTES } from "../../columns/types.ts";
import {
  DECODE_SLACK,
  DELTAS_LEFT,
  DELTAS_MINIBLOCK,
  DELTAS_READ,
  DELTAS_SIZE,
  JOIN_LAST_LENGTH,
  JOIN_READ,
  JOIN_SIZE,
  JOIN_WRITTEN,
  STEP_VALUES,
} from "../../kernels/layout/parquet.ts";
import { Arena, KiB } from "../../memory/sizes.ts";
import type { ColumnCursor, Section } from "./cursor.ts";
import { Codec, Encoding, LENGTH_PREFIX_BYTES, PhysicalType } from "./metadata.ts";
import {
  bytesInWindow,
  bytesLeft,
  extendSection,
  readSection,
  requireBytes,
  startSection,
  viewSection,
} from "./page-body.ts";

/** The lengths of strings are unpacked this many at a time. */
const STEP_LENGTHS = 512;
const LENGTHS_BYTES = 4 * STEP_LENGTHS + DECODE_SLACK;
const LEAST_WINDOW = 4 * KiB;
const STATES_BYTES = 2 * DELTAS_SIZE + JOIN_SIZE;
/** What an expansion's buffer takes besides its window. */
export const EXPANSION_BYTES = STATES_BYTES + 2 * LENGTHS_BYTES + DECODE_SLACK;

const { int32, int64, float, double, byteArray, fixedLengthByteArray } = PhysicalType;
/** By encoding, the physical types that may have it. */
export const EXPANDED_TYPES: Record<number, readonly number[] | undefined> = {
  [Encoding.deltaBinaryPacked]: [int32, int64],
  [Encoding.deltaLengthByteArray]: [byteArray],
  [Encoding.deltaByteArray]: [byteArray, fixedLengthByteArray],
  [Encoding.byteStreamSplit]: [int32, int64, float, double, fixedLengthByteArray],
};

/** The addresses in an expansion's buffer. `deltas` serves the integers, or the lengths of suffixes. */
type Layout = Record<"deltas" | "prefixDeltas" | "join" | "prefixes" | "suffixes" | "window" | "end", number>;

function layOut(cursor: ColumnCursor): Layout {
  const buffer = cursor.require(
    "expansion",
    EXPANSION_BYTES + Math.max(LEAST_WINDOW, cursor.format.plainWidth),
  );
  const arena = new Arena(buffer);
  return {
    deltas: arena.take(DELTAS_SIZE),
    prefixDeltas: arena.take(DELTAS_SIZE),
    join: arena.take(JOIN_SIZE),
    prefixes: arena.take(LENGTHS_BYTES),
    suffixes: arena.take(LENGTHS_BYTES),
    window: arena.next,
    end: buffer.address + buffer.size - DECODE_SLACK,
  };
}

function malformed(cursor: ColumnCursor): Error {
  return cursor.damaged("a page's encoded values are malformed, or too few");
}

function hasEnded({ machine }: ColumnCursor, deltas: number): boolean {
  return machine.getU32(deltas + DELTAS_MINIBLOCK) > 0 && machine.getU32(deltas + DELTAS_LEFT) === 0;
}

/** Unpacks from the body, with more of it in the window if need be. Gives 0 only at the end. */
function unpackFromBody(
  cursor: ColumnCursor,
  deltas: number,
  to: number,
  count: number,
  width: number,
): number {
  const { machine, state } = cursor;
  for (;;) {
    const unpacked = machine.kernels.unpackDeltas(deltas, state.read, state.filled, to, count, width);
    if (unpacked < 0 || machine.getU32(deltas + DELTAS_LEFT) > state.pageRows) throw malformed(cursor);
    if (unpacked > 0 || hasEnded(cursor, deltas)) return unpacked;
    requireBytes(cursor, bytesInWindow(cursor) + 1);
  }
}

/** The padding of a page's last miniblock may be missing. */
function bytesDone(cursor: ColumnCursor, deltas: number): number {
  return Math.min(cursor.machine.getU32(deltas + DELTAS_READ), bytesLeft(cursor));
}

/** Lengths come before all the strings, and only reading them shows where they end. */
function takeLengths(cursor: ColumnCursor, deltas: number): Section {
  const section = startSection(cursor, Math.min(bytesLeft(cursor), 4 * cursor.state.pageRows));
  while (!hasEnded(cursor, deltas)) {
    unpackFromBody(cursor, deltas, cursor.workspace.unpacked, STEP_VALUES, 4);
    extendSection(cursor, section, bytesDone(cursor, deltas));
  }
  cursor.machine.kernels.fillBytes(deltas, 0, DELTAS_SIZE);
  return section;
}

function takeByteStreams(cursor: ColumnCursor): Section {
  const bytes = bytesLeft(cursor);
  const section = startSection(cursor, bytes, cursor.state.codec === Codec.none ? 0 : undefined);
  // Pieces from a file are put side by side in the window.
  requireBytes(cursor, Math.min(Math.max(LEAST_WINDOW, cursor.format.plainWidth), bytes));
  if (section.place !== "file") extendSection(cursor, section, bytes);
  return section;
}

export function startExpansion(cursor: ColumnCursor, encoding: number): void {
  const { machine, state, expanded, sections, format } = cursor;
  const layout = layOut(cursor);
  machine.kernels.fillBytes(layout.deltas, 0, STATES_BYTES);
  state.expandedFrom = encoding;
  Object.assign(expanded, { read: layout.window, filled: layout.window, next: 0, count: 0 });
  if (encoding === Encoding.byteStreamSplit) {
    expanded.count = bytesLeft(cursor) / format.plainWidth;
    if (!Number.isInteger(expanded.count)) throw malformed(cursor);
    sections.streams = takeByteStreams(cursor);
  } else if (encoding !== Encoding.deltaBinaryPacked) {
    if (encoding === Encoding.deltaByteArray) sections.prefixes = takeLengths(cursor, layout.prefixDeltas);
    else machine.kernels.fillBytes(layout.prefixes, 0, LENGTHS_BYTES);
    sections.suffixes = takeLengths(cursor, layout.deltas);
  }
}

// Each of these writes at least one value from `to` on, and gives the bytes written.

function expandIntegers(cursor: ColumnCursor, { deltas, end }: Layout, to: number): number {
  const { plainWidth } = cursor.format;
  const count = unpackFromBody(cursor, deltas, to, Math.floor((end - to) / plainWidth), plainWidth);
  if (count === 0) throw malformed(cursor);
  const done = bytesDone(cursor, deltas);
  requireBytes(cursor, done);
  cursor.state.read += done;
  return count * plainWidth;
}

function expandByteStreams(cursor: ColumnCursor, { end }: Layout, to: number): number {
  const { machine, expanded, state } = cursor;
  const { plainWidth } = cursor.format;
  const { streams } = cursor.sections;
  const isWhole = streams.place === "window";
  const room = Math.min(end - to, isWhole ? Infinity : cursor.windowEnd - state.window);
  const count = Math.min(Math.floor(room / plainWidth), expanded.count - expanded.next);
  if (count === 0) throw malformed(cursor);
  const start = streams.next + expanded.next;
  if (isWhole) machine.kernels.joinByteStreams(to, start, expanded.count, plainWidth, count);
  else {
    for (let stream = 0; stream < plainWidth; stream++) {
      const piece = machine.bytes(state.window + stream * count, count);
      readSection(cursor, streams, piece, start + stream * expanded.count);
    }
    machine.kernels.joinByteStreams(to, state.window, count, plainWidth, count);
  }
  expanded.next += count;
  return count * plainWidth;
}

/** Unpacks a step of lengths, or all that are left. */
function unpackSection(cursor: ColumnCursor, section: Section, deltas: number, to: number): number {
  const { machine } = cursor;
  let done = 0;
  for (let bytes = 2 * LENGTHS_BYTES; done < STEP_LENGTHS && !hasEnded(cursor, deltas); ) {
    const { address, size } = viewSection(cursor, section, bytes);
    const count = machine.kernels.unpackDeltas(
      deltas,
      address,
      address + size,
      to + 4 * done,
      STEP_LENGTHS - done,
      4,
    );
    if (count < 0 || (count === 0 && section.next + size >= section.end)) throw malformed(cursor);
    if (count === 0) bytes *= 2;
    section.next += machine.getU32(deltas + DELTAS_READ);
    done += count;
  }
  return done;
}

function unpackLengths(cursor: ColumnCursor, { deltas, prefixDeltas, prefixes, suffixes }: Layout): void {
  const { expanded, sections } = cursor;
  const count = unpackSection(cursor, sections.suffixes, deltas, suffixes);
  const hasPrefixes = cursor.state.expandedFrom === Encoding.deltaByteArray;
  if (
    count === 0 ||
    (hasPrefixes && unpackSection(cursor, sections.prefixes, prefixDeltas, prefixes) !== count)
  )
    throw malformed(cursor);
  expanded.next = 0;
  expanded.count = count;
}

function expandStrings(cursor: ColumnCursor, layout: Layout, to: number): number {
  const { machine, expanded, state, format } = cursor;
  const { join, end } = layout;
  if (expanded.next === expanded.count) unpackLengths(cursor, layout);
  const prefixes = layout.prefixes + 4 * expanded.next;
  const suffixes = layout.suffixes + 4 * expanded.next;
  const length = machine.getU32(prefixes) + machine.getU32(suffixes);
  if (machine.getU32(prefixes) > to - layout.window) throw malformed(cursor);
  requireBytes(cursor, machine.getU32(suffixes));
  if (length > MAX_VALUE_BYTES) throw cursor.tooLarge();
  cursor.require("expansion", EXPANSION_BYTES + to - layout.window + LENGTH_PREFIX_BYTES + length);

  const size = format.physicalType === byteArray ? 0 : format.plainWidth;
  const left = expanded.count - expanded.next;
  const count = machine.kernels.joinPrefixes(
    join,
    prefixes,
    suffixes,
    left,
    size,
    state.read,
    state.filled,
    to,
    end,
  );
  if (count <= 0) throw malformed(cursor);
  expanded.next += count;
  state.read += machine.getU32(join + JOIN_READ);
  return machine.getU32(join + JOIN_WRITTEN);
}

/** Fills the window, once all of it has been read. */
export function expand(cursor: ColumnCursor): void {
  const { machine, expanded } = cursor;
  const encoding = cursor.state.expandedFrom;
  const layout = layOut(cursor);
  // The next string may begin as the last one does.
  const kept = encoding === Encoding.deltaByteArray ? machine.getU32(layout.join + JOIN_LAST_LENGTH) : 0;
  machine.kernels.copyBytes(layout.window, expanded.filled - kept, kept);
  const write =
    encoding === Encoding.deltaBinaryPacked
      ? expandIntegers
      : encoding === Encoding.byteStreamSplit
        ? expandByteStreams
        : expandStrings;
  expanded.read = layout.window + kept;
  expanded.filled = expanded.read + write(cursor, layout, expanded.read);
}
