import type { Storage } from "../columns/storage.ts";
import { CHUNK_BYTES, SCRATCH_SIZE } from "../kernels/layout/spill.ts";
import { pieceSize, VECTOR_BYTES } from "../memory/arena.ts";
import type { Extent } from "../memory/free-list.ts";
import { alignUp, blockSize } from "../memory/sizes.ts";
import { headBytesFor } from "./message-head.ts";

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

export interface Workspace {
  /** A message as it is in the file. A batch is gathered here too, before it becomes one. */
  readonly message: Extent;
  /** The two sections of an encoded batch, without a codec. */
  readonly text: Extent;
  readonly numbers: Extent;
  /** See kernels/layout/spill.ts. */
  readonly scratch: number;
  /** A byte for each column. */
  readonly storages: number;
}

export function divideWorkspace({ address, size }: Extent, columnCount: number): Workspace {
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
