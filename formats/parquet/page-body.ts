import {
  SNAPPY_LITERAL_LEFT,
  SNAPPY_READ,
  SNAPPY_STARTED,
  SNAPPY_STATE_SIZE,
  SNAPPY_WRITTEN,
} from "../../kernels/layout/snappy.ts";
import type { Outlook } from "../../memory/claim.ts";
import { KiB } from "../../memory/sizes.ts";
import { statedSnappyLength } from "../codecs/snappy.ts";
import type { Cursor } from "./cursor.ts";
import { decompressPage, isStreamed } from "./decompress.ts";
import { Codec, codecName } from "./enums.ts";
import { readAt } from "./file.ts";
import { LENGTH_PREFIX_BYTES } from "./length-prefix.ts";

/** The format lets a copy reach further back, but the usual compressors never do. */
export const SNAPPY_HISTORY_BYTES = 64 * KiB;
/** Less room than this is not worth a read. */
const LEAST_ROOM = 4 * KiB;
/** A large page with no more values than this may be large for the sake of one. */
const FEW_VALUES = 4096;

interface Body {
  readonly codec: number;
  readonly start: number;
  readonly end: number;
  readonly uncompressedBytes: number;
}

/** Starts on a page's body, with an empty window from `state.window` on. */
export function openBody(cursor: Cursor, { codec, start, end, uncompressedBytes }: Body): void {
  const { state } = cursor;
  const { window } = state;
  if (codec === Codec.none && end - start !== uncompressedBytes) throw cursor.damaged("a page has two sizes");
  state.codec = codec;
  state.bodyBytes = uncompressedBytes;
  state.input = start;
  state.inputEnd = end;
  state.pendingBytes = uncompressedBytes;
  state.history = window;
  state.read = window;
  state.filled = window;
  state.expandedFrom = 0;
  if (window > cursor.windowEnd) throw cursor.outgrown(leastWindow(cursor, 0), outlookOf(cursor, 0));
  cursor.machine.kernels.fillBytes(cursor.snappy, 0, SNAPPY_STATE_SIZE);
}

export function bytesInWindow({ state }: Cursor): number {
  return state.filled - state.read;
}

export function bytesLeft(cursor: Cursor): number {
  return bytesInWindow(cursor) + cursor.state.pendingBytes;
}

/** Has at least `bytes` of the body ready at `state.read`, which it may move. */
export function requireBytes(cursor: Cursor, bytes: number): void {
  const { state } = cursor;
  if (bytes > bytesLeft(cursor)) throw cursor.damaged("a page ends before its values do");
  while (bytesInWindow(cursor) < bytes) {
    if (cursor.windowEnd - state.filled < state.pendingBytes) slideWindow(cursor);
    const room = Math.min(cursor.windowEnd - state.filled, state.pendingBytes);
    const wanted = isStreamed(state.codec) ? bytes - bytesInWindow(cursor) + LEAST_ROOM : Infinity;
    if (room < Math.min(wanted, state.pendingBytes))
      throw cursor.outgrown(leastWindow(cursor, bytes), outlookOf(cursor, bytes));
    const added = (FILLERS[state.codec] ?? fillWhole)(cursor, room);
    state.filled += added;
    state.pendingBytes -= added;
  }
}

/** Moves past `bytes`, which stay at the address that it gives, as does all before them, until the page ends. */
export function pinBytes(cursor: Cursor, bytes: number): number {
  const { state } = cursor;
  requireBytes(cursor, bytes);
  state.read += bytes;
  state.window = state.read;
  return state.read - bytes;
}

export function skipBytes(cursor: Cursor, bytes: number): void {
  for (let left = bytes; left > 0; ) {
    requireBytes(cursor, 1);
    const length = Math.min(left, bytesInWindow(cursor));
    cursor.state.read += length;
    left -= length;
  }
}

/** What a length prefix measures lies within the page. */
export function peekLength(cursor: Cursor): number {
  requireBytes(cursor, LENGTH_PREFIX_BYTES);
  const length = cursor.machine.getU32(cursor.state.read);
  if (LENGTH_PREFIX_BYTES + length > bytesLeft(cursor))
    throw cursor.damaged("a length reaches past the end of its page");
  return length;
}

export function takeLength(cursor: Cursor): number {
  const length = peekLength(cursor);
  cursor.state.read += LENGTH_PREFIX_BYTES;
  return length;
}

function historyBytes({ state }: Cursor): number {
  return state.codec === Codec.snappy ? SNAPPY_HISTORY_BYTES : 0;
}

function leastWindow(cursor: Cursor, valueBytes: number): number {
  const { codec, bodyBytes, window, history } = cursor.state;
  // What is being pinned may go on, so there is room for as much again.
  const streamed = window - history + historyBytes(cursor) + valueBytes + LEAST_ROOM;
  return isStreamed(codec) ? Math.min(bodyBytes, streamed) : bodyBytes;
}

/** @param wantedBytes of the value that is being read, which a page that is held whole has not shown yet */
function outlookOf({ state, format, workspace }: Cursor, wantedBytes: number): Outlook {
  if (isStreamed(state.codec)) return { valueBytes: wantedBytes };
  const storedBytes = state.inputEnd - state.input;
  const count = Math.max(state.pageRows || state.dictionaryEntries, 1);
  const valueBytes = format.width || state.bodyBytes / count;
  const longest = format.width || Math.min(valueBytes * FEW_VALUES, state.bodyBytes);
  return { valueBytes, moreBytes: longest + (storedBytes > workspace.input.size ? storedBytes : 0) };
}

function slideWindow(cursor: Cursor): void {
  const { state } = cursor;
  const keepFrom = Math.min(state.read, state.filled - historyBytes(cursor));
  const distance = keepFrom - state.window;
  if (distance <= 0) return;
  cursor.machine.kernels.copyBytes(state.window, keepFrom, state.filled - keepFrom);
  state.history = state.window;
  state.read -= distance;
  state.filled -= distance;
}

function readInput({ machine, workspace, state }: Cursor, to: number, length: number): void {
  readAt(workspace.file, machine.bytes(to, length), state.input);
}

function fillUncompressed(cursor: Cursor, room: number): number {
  readInput(cursor, cursor.state.filled, room);
  cursor.state.input += room;
  return room;
}

function fillFromSnappy(cursor: Cursor, room: number): number {
  const { machine, state, snappy } = cursor;
  const { address, size } = cursor.workspace.input;
  // Input that is not used must be read again, so only what is likely to fill the room is read.
  const inputLeft = state.inputEnd - state.input;
  const length = Math.min(Math.ceil((inputLeft * room) / state.pendingBytes) + KiB, inputLeft, size);
  readInput(cursor, address, length);
  const isStart = machine.getU32(snappy + SNAPPY_STARTED) === 0;
  if (isStart && statedSnappyLength(machine.bytes(address, length)) !== state.bodyBytes)
    throw cursor.damaged("a page's Snappy stream does not state the page's length");
  const { history, filled } = state;
  if (machine.kernels.decodeSnappy(snappy, address, address + length, history, filled, filled + room)) {
    const read = machine.getU32(snappy + SNAPPY_READ);
    state.input += read;
    const written = machine.getU32(snappy + SNAPPY_WRITTEN);
    const isUsedUp = state.input === state.inputEnd;
    const endsRightly =
      written < state.pendingBytes
        ? !isUsedUp
        : isUsedUp && machine.getU32(snappy + SNAPPY_LITERAL_LEFT) === 0;
    if (read > 0 && endsRightly) return written;
  } else if (filled - history < state.bodyBytes - state.pendingBytes) {
    // The copy may be from what the window has let go of.
    throw cursor.outgrown(state.bodyBytes, outlookOf(cursor, 0));
  }
  throw cursor.damaged("a page is not valid Snappy");
}

function fillWhole(cursor: Cursor, room: number): number {
  const { machine, state } = cursor;
  const { input, buffers } = cursor.workspace;
  const size = state.inputEnd - state.input;
  if (size > input.size) throw cursor.shortage("scratch", (buffers[0]?.size ?? 0) - input.size + size);
  readInput(cursor, input.address, size);
  if (!decompressPage(machine, state.codec, { ...input, size }, { address: state.filled, size: room })) {
    throw cursor.damaged(`a page is not valid ${codecName(state.codec)}`);
  }
  return room;
}

/** Each adds up to `room` bytes to the window, and says how many. */
const FILLERS: Record<number, typeof fillWhole | undefined> = {
  [Codec.none]: fillUncompressed,
  [Codec.snappy]: fillFromSnappy,
};
