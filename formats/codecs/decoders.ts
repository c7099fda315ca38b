// Drives the decompression kernels, which work in the pool and can stop and go on, so that a page or a file of any
// size passes through a small window. node:zlib cannot do that synchronously. Their state is laid out in
// kernels/layout/codecs.ts.

import {
  BROTLI_STATE_SIZE,
  BROTLI_WORD_ID,
  BROTLI_WORD_LENGTH,
  DAMAGED,
  ENDED,
  FIELDS_SIZE,
  GZIP_CHECKSUM,
  GZIP_STATE_SIZE,
  GZIP_STATED_CHECKSUM,
  NEEDS_CALLER,
  PAUSED,
  STREAM_HISTORY,
  STREAM_INPUT,
  STREAM_INPUT_END,
  STREAM_IS_LAST,
  STREAM_OUTPUT,
  STREAM_OUTPUT_END,
  STREAM_PENDING,
  STREAM_REACH,
  ZSTD_BLOCK_BYTES,
  ZSTD_STATE_SIZE,
} from "../../kernels/layout/codecs.ts";
import type { Extent } from "../../memory/free-list.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { zlib } from "./zlib.ts";

export interface Decoder {
  readonly stateBytes: number;
  /** How far back a copy reaches. Where a stream's header says, this is what the usual ones say. */
  readonly reach: number;
  /** With less room than this, short of the end, a call may do nothing, or too little to be worth a read. */
  readonly leastRoom: number;
  /** The input that is best read at a time. */
  readonly inputBytes: number;
  run(machine: Machine, state: number): number;
}

const SIMPLE = { stateBytes: FIELDS_SIZE, reach: 64 * KiB, leastRoom: 4 * KiB, inputBytes: 64 * KiB };

/** The format lets a copy reach further back, but the usual compressors never do. */
export const SNAPPY: Decoder = { ...SIMPLE, run: ({ kernels }, state) => kernels.decodeSnappy(state) };

export const LZ4: Decoder = { ...SIMPLE, run: ({ kernels }, state) => kernels.decodeLz4(state) };

export const HADOOP_LZ4: Decoder = { ...SIMPLE, run: ({ kernels }, state) => kernels.decodeHadoopLz4(state) };

export const ZSTD: Decoder = {
  stateBytes: ZSTD_STATE_SIZE,
  reach: 2 * MiB,
  leastRoom: ZSTD_BLOCK_BYTES,
  inputBytes: 2 * ZSTD_BLOCK_BYTES,
  run: ({ kernels }, state) => kernels.decodeZstd(state),
};

export const GZIP: Decoder = {
  ...SIMPLE,
  stateBytes: GZIP_STATE_SIZE,
  reach: 32 * KiB,
  run(machine, state) {
    for (;;) {
      const start = machine.getU32(state + STREAM_OUTPUT);
      const status = machine.kernels.decodeGzip(state);
      const output = machine.bytes(start, machine.getU32(state + STREAM_OUTPUT) - start);
      const checksum = zlib().crc32(output, machine.getU32(state + GZIP_CHECKSUM));
      machine.setU32(state + GZIP_CHECKSUM, status === NEEDS_CALLER ? 0 : checksum);
      if (status !== NEEDS_CALLER) return status;
      if (checksum !== machine.getU32(state + GZIP_STATED_CHECKSUM)) return DAMAGED;
    }
  },
};

/** Its dictionary is not built in: see `brotliWord`. */
export const BROTLI: Decoder = {
  ...SIMPLE,
  stateBytes: BROTLI_STATE_SIZE,
  reach: 4 * MiB,
  run(machine, state) {
    for (;;) {
      const status = machine.kernels.decodeBrotli(state);
      if (status !== NEEDS_CALLER) return status;
      const word = brotliWord(
        machine.getU32(state + BROTLI_WORD_LENGTH),
        machine.getU32(state + BROTLI_WORD_ID),
      );
      if (word === undefined) return DAMAGED;
      const output = machine.getU32(state + STREAM_OUTPUT);
      if (output + word.length > machine.getU32(state + STREAM_OUTPUT_END)) return PAUSED;
      machine.bytes(output, word.length).set(word);
      machine.kernels.passBrotliWord(state, word.length);
    }
  },
};

export function startDecoder(machine: Machine, state: number): void {
  machine.kernels.fillBytes(state, 0, FIELDS_SIZE);
}

export function reachOf(machine: Machine, decoder: Decoder, state: number): number {
  return machine.getU32(state + STREAM_REACH) || decoder.reach;
}

interface Piece {
  readonly input: Extent;
  readonly isLast: boolean;
  readonly history: number;
  /** It must have `STREAM_SLACK` after it. */
  readonly room: Extent;
  readonly pendingBytes: number;
}

/** Input that was not read must be given again. */
export function decodePiece(
  machine: Machine,
  decoder: Decoder,
  state: number,
  { input, isLast, history, room, pendingBytes }: Piece,
): { status: number; read: number; written: number } {
  machine.setU32(state + STREAM_INPUT, input.address);
  machine.setU32(state + STREAM_INPUT_END, input.address + input.size);
  machine.setU32(state + STREAM_IS_LAST, Number(isLast));
  machine.setU32(state + STREAM_HISTORY, history);
  machine.setU32(state + STREAM_OUTPUT, room.address);
  machine.setU32(state + STREAM_OUTPUT_END, room.address + room.size);
  machine.setU32(state + STREAM_PENDING, pendingBytes);
  return {
    status: decoder.run(machine, state),
    read: machine.getU32(state + STREAM_INPUT) - input.address,
    written: machine.getU32(state + STREAM_OUTPUT) - room.address,
  };
}

/** The bytes written, or undefined if `input` is damaged or cut short, or they do not fit. */
export function decodeAll(
  machine: Machine,
  decoder: Decoder,
  state: number,
  input: Extent,
  room: Extent,
): number | undefined {
  startDecoder(machine, state);
  const piece = { input, isLast: true, history: room.address, room, pendingBytes: room.size };
  const { status, written } = decodePiece(machine, decoder, state, piece);
  return status === ENDED ? written : undefined;
}

// Brotli's dictionary and its transforms take 120 KiB, and node:zlib has them already. It gives a word of them
// when it decodes a stream of one command that refers to that word.

const WORD_LENGTHS = { least: 4, most: 24 };
/** No length has more than 2,048 words, each with 121 transforms. */
const WORD_IDS = 2048 * 121;
/** The command inserts this many zeros. Its 8 extra bits keep the stream's padding from reading as a second one. */
const INSERTED = { bytes: 322, symbol: 2 * 8, extraBits: 8 };
/** The least length of each copy code, up to the one after the longest word's. */
const COPY_LENGTHS = [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 18, 22, 30];
const CHUNK_BYTES = 512;

type Field = readonly [value: number, bits: number];

function packed(fields: readonly Field[]): Uint8Array {
  const bytes: number[] = [];
  let position = 0;
  for (const [value, bits] of fields)
    for (let bit = 0; bit < bits; bit++, position++)
      bytes[position >> 3] |= ((value >> bit) & 1) << (position & 7);
  return Uint8Array.from(bytes);
}

function streamOf(length: number, id: number): Uint8Array {
  const copyCode = COPY_LENGTHS.findLastIndex((least) => least <= length);
  // A distance beyond the output so far names a word. With 3 added, its top two bits make its code.
  const distance = INSERTED.bytes + 1 + id + 3;
  const distanceBits = 30 - Math.clz32(distance);
  const loneCode = (symbol: number, bits: number): Field => [1 + 16 * symbol, 4 + bits];
  return packed([
    // A meta-block that is longer than its command, with one type of block and one code of each kind.
    [0, 4],
    [CHUNK_BYTES, 16],
    [0, 14],
    loneCode(0, 8),
    loneCode(64 * (copyCode < 8 ? 7 : 9) + INSERTED.symbol + (copyCode % 8), 10),
    loneCode(12 + 2 * distanceBits + (distance >> distanceBits), 6),
    [0, INSERTED.extraBits],
    [length - COPY_LENGTHS[copyCode], Math.log2(COPY_LENGTHS[copyCode + 1] - COPY_LENGTHS[copyCode])],
    [distance, distanceBits],
  ]);
}

/** Undefined if there is no such word. */
export function brotliWord(length: number, id: number): Uint8Array | undefined {
  if (length < WORD_LENGTHS.least || length > WORD_LENGTHS.most || id >= WORD_IDS) return undefined;
  const { brotliDecompressSync, constants } = zlib();
  const options = { chunkSize: CHUNK_BYTES, finishFlush: constants.BROTLI_OPERATION_FLUSH };
  try {
    return brotliDecompressSync(streamOf(length, id), options).subarray(INSERTED.bytes);
  } catch {
    return undefined;
  }
}
