// Decoders that work in the pool, a piece at a time: see kernels/layout/stream.ts.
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
} from "../../kernels/layout/stream.ts";
import type { Extent } from "../../memory/free-list.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { brotliWord } from "./brotli-words.ts";
import { zlib } from "./node-zlib.ts";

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
