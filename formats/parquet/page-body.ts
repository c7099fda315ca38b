// A page's body, seen through a window in the pool. One that fits is decoded at once. Any other is streamed: its
// decoder's state lies before the window, and the window slides, keeping as much history as the codec's copies
// reach.

import { ENDED, PAUSED, TOO_FAR } from "../../kernels/layout/codecs.ts";
import type { Extent } from "../../memory/free-list.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import {
  BROTLI,
  type Decoder,
  decodePiece,
  GZIP,
  HADOOP_LZ4,
  LZ4,
  reachOf,
  SNAPPY,
  startDecoder,
  ZSTD,
} from "../codecs/decoders.ts";
import { decodeInto, zlib } from "../codecs/zlib.ts";
import { nativeZstd, zstdDecompressBytes } from "../codecs/zstd.ts";
import type { ColumnCursor, Section } from "./cursor.ts";
import { Codec, codecName, LENGTH_PREFIX_BYTES } from "./metadata.ts";

export const DECODERS: Record<number, Decoder | undefined> = {
  [Codec.snappy]: SNAPPY,
  [Codec.gzip]: GZIP,
  [Codec.brotli]: BROTLI,
  [Codec.lz4]: HADOOP_LZ4,
  [Codec.zstd]: ZSTD,
  [Codec.lz4Raw]: LZ4,
};

/**
 * node:zlib is faster at Brotli and zstd, whose pages of the usual sizes are held whole anyway. It makes its
 * output outside the pool, so it gets no larger ones.
 */
export function suitsZlib(codec: number, pageBytes: number): boolean {
  return (
    pageBytes <= 4 * MiB && (codec === Codec.brotli || (codec === Codec.zstd && nativeZstd() !== undefined))
  );
}

/** For a page that `suitsZlib`. False unless `from` fills `to` exactly. */
function decompressWithZlib(machine: Machine, codec: number, from: Uint8Array, to: Uint8Array): boolean {
  if (codec === Codec.zstd) return zstdDecompressBytes(machine, from, to) === to.length;
  return decodeInto(to, (limits) => zlib().brotliDecompressSync(from, limits)) === to.length;
}

/** Less room than this is not worth a read. */
const LEAST_READ = 4 * KiB;
/** A slide moves all the history, so it must gain at least this part of it, and had better gain the second. */
const SLIDE_GAIN = { least: 1 / 16, usual: 1 / 4 };
/** A large page with no more values than this may be large for the sake of one. */
const FEW_VALUES = 4096;

interface Body {
  readonly codec: number;
  readonly start: number;
  readonly end: number;
  readonly uncompressedBytes: number;
}

/** Starts on a page's body, with an empty window from `state.window` on. */
export function openBody(cursor: ColumnCursor, { codec, start, end, uncompressedBytes }: Body): void {
  const { state } = cursor;
  const { window } = state;
  if (codec === Codec.none && end - start !== uncompressedBytes) throw cursor.damaged("a page has two sizes");
  state.codec = codec;
  state.bodyBytes = uncompressedBytes;
  state.input = start;
  state.inputEnd = end;
  state.pendingBytes = uncompressedBytes;
  state.expandedFrom = 0;
  state.decoder = window;
  if (codec === Codec.lz4 && !hasHadoopFraming(cursor)) state.codec = Codec.lz4Raw;

  const decoder = DECODERS[state.codec];
  const room = cursor.windowEnd - window;
  if (uncompressedBytes > room) state.window += decoder?.stateBytes ?? 0;
  state.history = state.window;
  state.read = state.window;
  state.filled = state.window;
  if (state.window > cursor.windowEnd) throw outgrown(cursor, 0, decoder?.reach ?? 0);
  if (decoder && uncompressedBytes > room) startDecoder(cursor.machine, state.decoder);
  else if (decoder && uncompressedBytes > 0) decodeWhole(cursor, decoder);
}

/** Writers have meant either framing by the older LZ4 codec. A bare block's start reads as 256 MiB or more. */
function hasHadoopFraming(cursor: ColumnCursor): boolean {
  const { machine, state, workspace } = cursor;
  const { address } = workspace.input;
  const blocksBytes = state.inputEnd - state.input - 8;
  if (blocksBytes < 0) return false;
  readInput(cursor, address, 8);
  return (
    machine.view.getUint32(address) <= state.bodyBytes && machine.view.getUint32(address + 4) <= blocksBytes
  );
}

export function bytesInWindow({ state }: ColumnCursor): number {
  return state.filled - state.read;
}

export function bytesLeft(cursor: ColumnCursor): number {
  return bytesInWindow(cursor) + cursor.state.pendingBytes;
}

/** Has at least `bytes` of the body ready at `state.read`, which it may move. */
export function requireBytes(cursor: ColumnCursor, bytes: number): void {
  const { state } = cursor;
  if (bytes > bytesLeft(cursor)) throw cursor.damaged("a page ends before its values do");
  while (bytesInWindow(cursor) < bytes) {
    const decoder = DECODERS[state.codec];
    const reach = decoder ? reachOf(cursor.machine, decoder, state.decoder) : 0;
    const spare = Math.max(decoder?.leastRoom ?? LEAST_READ, reach * SLIDE_GAIN.least);
    const wanted = Math.min(bytes - bytesInWindow(cursor) + spare, state.pendingBytes);
    if (roomIn(cursor) < wanted) slideWindow(cursor, reach);
    if (roomIn(cursor) < wanted) throw outgrown(cursor, bytes, reach);
    if (decoder) decodeMore(cursor, decoder, state.decoder, cursor.workspace.input);
    else readMore(cursor);
  }
}

/** Moves past `bytes`, which stay at the address that it gives, as does all before them, until the page ends. */
function pinBytes(cursor: ColumnCursor, bytes: number): number {
  const { state } = cursor;
  requireBytes(cursor, bytes);
  state.read += bytes;
  state.window = state.read;
  return state.read - bytes;
}

/** Hands them to `take`, a piece at a time. */
export function skipBytes(cursor: ColumnCursor, bytes: number, take?: (piece: Uint8Array) => void): void {
  const { machine, state } = cursor;
  for (let left = bytes; left > 0; ) {
    requireBytes(cursor, 1);
    const length = Math.min(left, bytesInWindow(cursor));
    take?.(machine.bytes(state.read, length));
    state.read += length;
    left -= length;
  }
}

/** What a length prefix measures lies within the page. */
export function peekLength(cursor: ColumnCursor): number {
  requireBytes(cursor, LENGTH_PREFIX_BYTES);
  const length = cursor.machine.getU32(cursor.state.read);
  if (LENGTH_PREFIX_BYTES + length > bytesLeft(cursor))
    throw cursor.damaged("a length reaches past the end of its page");
  return length;
}

export function takeLength(cursor: ColumnCursor): number {
  const length = peekLength(cursor);
  cursor.state.read += LENGTH_PREFIX_BYTES;
  return length;
}

/** The window in which a page streams well, besides its values and whatever is pinned. */
export function streamingBytes({ leastRoom }: Decoder, reach: number): number {
  return reach + Math.max(leastRoom, Math.ceil(reach * SLIDE_GAIN.usual));
}

/** Asks for the less of what the page takes streamed and whole. */
function outgrown(cursor: ColumnCursor, wantedBytes: number, reach: number): Error {
  const { state, format } = cursor;
  const decoder = DECODERS[state.codec];
  // What is being pinned may go on, so there is room for as much again.
  const streamed =
    state.window - state.history + wantedBytes + (decoder ? streamingBytes(decoder, reach) : LEAST_READ);
  const whole = state.decoder + state.bodyBytes - state.window;
  // Its values may not have been seen yet.
  const mean = state.bodyBytes / Math.max(state.pageRows || state.dictionaryEntries, 1);
  const longest = format.width || Math.min(mean * FEW_VALUES, state.bodyBytes);
  return cursor.outgrown(Math.min(streamed, whole), {
    valueBytes: format.width || Math.max(wantedBytes, mean),
    moreBytes: wantedBytes < reach ? longest : 0,
  });
}

function roomIn({ state, windowEnd }: ColumnCursor): number {
  return Math.min(windowEnd - state.filled, state.pendingBytes);
}

function slideWindow(cursor: ColumnCursor, reach: number): void {
  const { state } = cursor;
  const keepFrom = Math.min(state.read, state.filled - reach);
  const distance = keepFrom - state.window;
  if (distance <= 0) return;
  cursor.machine.kernels.copyBytes(state.window, keepFrom, state.filled - keepFrom);
  state.history = state.window;
  state.read -= distance;
  state.filled -= distance;
}

function readInput({ machine, workspace, state }: ColumnCursor, to: number, length: number): void {
  workspace.file.read(machine.bytes(to, length), state.input);
}

function advance({ state }: ColumnCursor, read: number, written: number): void {
  state.input += read;
  state.filled += written;
  state.pendingBytes -= written;
}

function readMore(cursor: ColumnCursor): void {
  const room = roomIn(cursor);
  readInput(cursor, cursor.state.filled, room);
  advance(cursor, room, room);
}

function invalid(cursor: ColumnCursor): Error {
  return cursor.damaged(`a page is not valid ${codecName(cursor.state.codec)}`);
}

function moreScratch(cursor: ColumnCursor, bytes: number): Error {
  return cursor.shortage("scratch", (cursor.workspace.buffers[0]?.size ?? 0) + bytes);
}

/** Adds at least a byte to the window. After the page's last, it sees the stream to its end. */
function decodeMore(cursor: ColumnCursor, decoder: Decoder, decoderState: number, buffer: Extent): void {
  const { machine, state } = cursor;
  for (let leastInput = 0; ; ) {
    const { history, filled, pendingBytes } = state;
    const room = { address: filled, size: roomIn(cursor) };
    const inputLeft = state.inputEnd - state.input;
    // Input that is not used must be read again, so only what is likely to fill the room is read.
    const likely = Math.ceil(inputLeft * (room.size / pendingBytes || 0)) + KiB;
    const input = {
      address: buffer.address,
      size: Math.min(Math.max(likely, leastInput), inputLeft, buffer.size),
    };
    const isLast = input.size === inputLeft;
    readInput(cursor, input.address, input.size);
    const { status, read, written } = decodePiece(machine, decoder, decoderState, {
      input,
      isLast,
      history,
      room,
      pendingBytes,
    });
    if (status === TOO_FAR && filled - history < state.bodyBytes - pendingBytes)
      throw outgrown(cursor, 0, state.bodyBytes);
    advance(cursor, read, written);
    if (status === ENDED && state.pendingBytes === 0) return;
    if (status !== PAUSED) throw invalid(cursor);
    if (written > 0 && state.pendingBytes > 0) return;
    if (read + written > 0) continue;
    // The next step is longer than this input.
    if (isLast || (pendingBytes === 0 && input.size >= LEAST_READ)) throw invalid(cursor);
    if (input.size === buffer.size) throw moreScratch(cursor, Math.max(buffer.size, decoder.inputBytes));
    leastInput = buffer.size;
  }
}

function decodeWhole(cursor: ColumnCursor, decoder: Decoder): void {
  const { machine, state } = cursor;
  const { address, size } = cursor.workspace.input;
  const { codec, bodyBytes } = state;
  const stored = state.inputEnd - state.input;
  const zlibBytes = suitsZlib(codec, bodyBytes) ? stored : Infinity;
  if (zlibBytes <= size) {
    readInput(cursor, address, stored);
    if (
      !decompressWithZlib(
        machine,
        codec,
        machine.bytes(address, stored),
        machine.bytes(state.filled, bodyBytes),
      )
    )
      throw invalid(cursor);
    advance(cursor, stored, bodyBytes);
    return;
  }
  // The state need not outlast this call, so all columns share one, in the scratch.
  const { stateBytes, inputBytes } = decoder;
  if (stateBytes + Math.min(stored, LEAST_READ) > size)
    throw moreScratch(cursor, Math.min(zlibBytes, stateBytes + inputBytes) - size);
  startDecoder(machine, address);
  while (state.pendingBytes > 0)
    decodeMore(cursor, decoder, address, { address: address + stateBytes, size: size - stateBytes });
}

// A section is a part of a page that is read alongside what follows it: levels, the lengths of strings, or byte
// streams. A short one is pinned in the window. A long one is read from a file, a piece at a time: the Parquet file,
// or if the page is compressed, a spill file to which it is unpacked once.

/** Most writers end a page, and give up on a dictionary, soon after it passes 1 MiB. */
export const USUAL_PAGE_BYTES = MiB + 64 * KiB;

/** An empty section where the body has been read to, which is likely to take `bytes`. */
export function startSection(cursor: ColumnCursor, bytes: number, mostPinned = USUAL_PAGE_BYTES): Section {
  const { state, workspace } = cursor;
  const at = (place: Section["place"], next: number): Section => ({ place, next, end: next });
  if (bytes <= mostPinned || state.read + bytesLeft(cursor) <= cursor.windowEnd) return at("window", 0);
  if (state.codec === Codec.none) return at("file", state.input - bytesInWindow(cursor));
  if (workspace.spill === undefined) throw cursor.largePage();
  return at("spill", workspace.spill.size());
}

/** Moves past `bytes` of the body, and adds them to the section. */
export function extendSection(cursor: ColumnCursor, section: Section, bytes: number): void {
  if (section.place === "window") {
    const address = pinBytes(cursor, bytes);
    section.next ||= address;
    section.end = address + bytes;
  } else {
    skipBytes(cursor, bytes, section.place === "spill" ? cursor.workspace.spill?.append : undefined);
    section.end += bytes;
  }
}

/** For a section that lies in a file. */
export function readSection(
  cursor: ColumnCursor,
  { place }: Section,
  to: Uint8Array,
  position: number,
): void {
  const { file, spill } = cursor.workspace;
  if (place === "spill") spill?.read(to, position);
  else file.read(to, position);
}

/** At least its next `bytes`, or all that it has left. They may lie in the scratch. */
export function viewSection(cursor: ColumnCursor, section: Section, bytes: number): Extent {
  const left = Math.max(section.end - section.next, 0);
  if (section.place === "window") return { address: section.next, size: left };
  const { address, size: room } = cursor.workspace.input;
  const size = Math.min(bytes, left);
  if (size > room) throw moreScratch(cursor, bytes - room);
  readSection(cursor, section, cursor.machine.bytes(address, size), section.next);
  return { address, size };
}
