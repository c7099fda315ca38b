// What the writers and readers of runs agree on: the checksum, the sizes of windows and workspaces, and the codecs.
// See docs/spill-format.md.

import { type Schema, type Storage, storagesOf } from "../columns/types.ts";
import { type IpcColumn, storedColumns } from "../formats/arrow/array-format.ts";
import { batchHeadBytes } from "../formats/arrow/encode-batch.ts";
import type { DictionarySizes } from "../formats/arrow/locate-arrays.ts";
import { installLz4, lz4Compress, lz4Decompress } from "../formats/codecs/lz4.ts";
import { installZstd, zstdCompress, zstdDecompress } from "../formats/codecs/zstd.ts";
import { BYTES } from "../kernels/layout/batch.ts";
import { CHUNK_BYTES, SCRATCH_SIZE } from "../kernels/layout/codecs.ts";
import type { Extent } from "../memory/free-list.ts";
import { alignUp, blockSize, pieceSize, total, VECTOR_BYTES } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import type { SpillCompression, SpillSpace } from "./spill-space.ts";

/** In a shorter batch, packed lengths and their header save a few bytes at best, and may cost some. */
export const LEAST_ROWS_FOR_LENGTHS = 8;

/** All that a job needs to know to write or read one operator's runs. Plain data. */
export interface SpillFormat {
  readonly compression: SpillCompression;
  readonly validate: boolean;
  readonly leastRowsForLengths: number;
  readonly storages: readonly Storage[];
  /** The address of the table of long strings that its runs share, or 0. */
  readonly stringTable: number;
  /** Empty where nothing reads it, since a wide schema would be most of each job's message. */
  readonly columns: readonly IpcColumn[];
  readonly dictionarySizes: DictionarySizes;
  /** For error messages. */
  readonly folder: string;
}

export function spillFormatOf(
  { settings, folder }: SpillSpace,
  schema: Schema,
  stringTable: number,
): SpillFormat {
  return {
    compression: settings.compression,
    validate: settings.validate,
    leastRowsForLengths: LEAST_ROWS_FOR_LENGTHS,
    storages: storagesOf(schema),
    stringTable,
    columns: settings.compression === "none" || settings.validate ? storedColumns(schema) : [],
    dictionarySizes: new Map(
      schema.flatMap(({ dictionary }, id) => (dictionary ? [[id, dictionary.entries.length]] : [])),
    ),
    folder,
  };
}

/** The padding at the end of a message's head, which other Arrow readers pass over. */
export const CHECKSUM_BYTES = 4;

/** Every batch of a stream has a head of the same size, so a reader knows how much to read first. */
export function headBytesFor(storages: readonly Storage[]): number {
  const buffers = total(storages, (storage) => (storage === BYTES ? 3 : 2));
  return batchHeadBytes({ nodes: storages.length, buffers, spareBytes: CHECKSUM_BYTES });
}

/** Puts the checksum of a whole message and its position in its head. Says whether it was there already. */
export function stampChecksum(
  machine: Machine,
  message: Extent,
  headBytes: number,
  position: number,
): boolean {
  const place = message.address + headBytes - CHECKSUM_BYTES;
  const found = machine.getU32(place);
  machine.setU32(place, 0);
  machine.setU32(place, machine.kernels.spillChecksum(message.address, message.size, position));
  return machine.getU32(place) === found;
}

/** Encoders write a chunk in up to two forms before they know whether to keep either. */
const TRIAL_BYTES = 2 * CHUNK_BYTES;
const FIXED_BYTES = SCRATCH_SIZE + TRIAL_BYTES;
/** What the worst case of an encoding can add to a batch: a little for each column, and for very long strings. */
const GROWTH = { perColumn: 16, perByte: 1 / 256, once: 256 };

/**
 * The window that holds a gathered batch of `batchBytes` when it is read back. An encoded batch has no use
 * for the head's room, which covers what its decoders write past the last buffer.
 */
export function windowBytesFor(storages: readonly Storage[], batchBytes: number): number {
  return blockSize(batchBytes + headBytesFor(storages));
}

export function batchBytesIn(storages: readonly Storage[], windowBytes: number): number {
  return windowBytes - headBytesFor(storages);
}

/** For writing or reading batches in windows of up to `windowBytes`. */
export function workspaceBytesFor(storages: readonly Storage[], windowBytes: number): number {
  const growth = GROWTH.once + storages.length * GROWTH.perColumn + windowBytes * GROWTH.perByte;
  return blockSize(
    FIXED_BYTES + pieceSize(storages.length) + 3 * alignUp(windowBytes + growth, VECTOR_BYTES),
  );
}

export interface SpillWorkspace {
  /** A message as it is in the file. A batch is gathered here too, before it becomes one. */
  readonly message: Extent;
  /** The two sections of an encoded batch, without a codec. */
  readonly text: Extent;
  readonly numbers: Extent;
  /** See kernels/layout/codecs.ts. */
  readonly scratch: number;
  /** A byte for each column. */
  readonly storages: number;
}

export function divideWorkspace({ address, size }: Extent, columnCount: number): SpillWorkspace {
  const storages = address + SCRATCH_SIZE;
  const message = storages + pieceSize(columnCount);
  const third = Math.floor((address + size - TRIAL_BYTES - message) / (3 * VECTOR_BYTES)) * VECTOR_BYTES;
  return {
    scratch: address,
    storages,
    message: { address: message, size: third },
    text: { address: message + third, size: third },
    numbers: { address: message + 2 * third, size: third },
  };
}

/** Both directions give the bytes written, or undefined if they cannot. */
export interface SpillCodec {
  compress(machine: Machine, from: Extent, to: Extent): number | undefined;
  decompress(machine: Machine, from: Extent, to: Extent): number | undefined;
}

/** Sections are short, and on short text this level saves about 2% more than the usual 3. */
const ZSTD_LEVEL = 5;

export const SPILL_CODECS: Partial<Record<SpillCompression, SpillCodec>> = {
  lz4: { compress: lz4Compress, decompress: lz4Decompress },
  zstd: {
    compress: (machine, from, to) => zstdCompress(machine, from, to, ZSTD_LEVEL),
    decompress: zstdDecompress,
  },
};

/** Must come before the first job. As a member of `SpillCodec` it would bring every codec into the worker's script. */
export async function installCodec(scope: TaskScope, compression: SpillCompression): Promise<void> {
  if (compression === "lz4") await installLz4(scope);
  if (compression === "zstd") await installZstd(scope);
}
