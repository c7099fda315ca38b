// The WebAssembly memory that all threads share, and the address space that it and the workers take. A memory is
// reused, so no block may be assumed to be zero.

import { readFileSync } from "node:fs";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import { formatBytes, messageOf } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { Extent } from "./free-list.ts";
import { BLOCK_ALIGNMENT, GiB, KiB, MiB } from "./sizes.ts";

/**
 * A worker's range for compiled code, its stack, its heap and the arena that `malloc` gives a thread. After
 * Node 24, V8 adds 256 MiB of tables.
 */
const BYTES_PER_WORKER = (Number.parseInt(process.versions.node, 10) > 24 ? 512 : 256) * MiB;
/** For the calling thread's heap, the SQL parser and Node's other threads. */
const BYTES_LEFT_FREE = 512 * MiB;

function noAddressSpace(wanted: string, cause: unknown): SpillwayError {
  return new SpillwayError(
    "MEMORY_LIMIT",
    `Could not set aside ${wanted} (${messageOf(cause)}). A WebAssembly memory takes 10 GiB of address ` +
      "space: under `ulimit -v`, start Node with --disable-wasm-trap-handler, or raise that limit.",
    { cause },
  );
}

/** For a package that has a WebAssembly memory of its own, and passes on only the text of V8's error. */
export function explainLoadFailure(name: string, thrown: unknown): unknown {
  const lacksMemory = /allocate (wasm )?memory/i.test(messageOf(thrown));
  return lacksMemory ? noAddressSpace(`memory for ${name}`, thrown) : thrown;
}

function ownFigure(file: string, pattern: RegExp): number {
  return Number(pattern.exec(readFileSync(`/proc/self/${file}`, "utf8"))?.[1]);
}

/** V8 ends the whole process when a worker finds no address space, so none may start beyond `ulimit -v`. */
export function workersThatFit(): number {
  try {
    const limit = ownFigure("limits", /^Max address space +(\d+)/m);
    if (Number.isNaN(limit)) return Infinity;
    const used = ownFigure("status", /^VmSize:\s+(\d+)/m) * KiB;
    return Math.max(Math.floor((limit - used - BYTES_LEFT_FREE) / BYTES_PER_WORKER), 0);
  } catch {
    // Only Linux tells.
    return Infinity;
  }
}

const PAGE_BYTES = 64 * KiB;
/** The kernels' constant data lies below this address. */
const POOL_START = 16 * KiB;
/** Kernels load whole vectors, and so read a little past the last block. */
const OVERREAD_BYTES = 2 * BLOCK_ALIGNMENT;

/** All that 32-bit WebAssembly can address. */
export const LARGEST_LIMIT = 4 * GiB;
export const RESERVED_FOR_RUNTIME = POOL_START + OVERREAD_BYTES;

/** The part of a memory of `limit` bytes that the pool hands out. */
export function poolExtent(limit: number): Extent {
  const size = Math.max(limit - RESERVED_FOR_RUNTIME, 0);
  return { address: POOL_START, size: size - (size % BLOCK_ALIGNMENT) };
}

/** A shared memory cannot be freed on demand, so those of closed engines serve later ones. */
const retired = new Set<WeakRef<WebAssembly.Memory>>();

/** At its full size from the start: untouched pages cost nothing, and views of it stay valid. */
export function acquireMemory(limit: number): WebAssembly.Memory {
  const pages = Math.max(Math.ceil(limit / PAGE_BYTES), 1);
  for (const reference of retired) {
    const memory = reference.deref();
    if (memory && memory.buffer.byteLength < pages * PAGE_BYTES) continue;
    retired.delete(reference);
    if (memory) return memory;
  }
  try {
    return new WebAssembly.Memory({ initial: pages, maximum: pages, shared: true });
  } catch (cause) {
    throw noAddressSpace(formatBytes(limit), cause);
  }
}

export function retireMemory(memory: WebAssembly.Memory): void {
  retired.add(new WeakRef(memory));
}

let closedPort: MessagePort | undefined;

/**
 * Frees the whole buffer behind some bytes that Node allocated, where the collector would let tens of MiB pile up.
 * One that small `Buffer`s may share is left alone.
 */
export function freeBuffer({ buffer }: Uint8Array): void {
  if (buffer.byteLength <= Buffer.poolSize) return;
  if (closedPort === undefined) {
    closedPort = new MessageChannel().port1;
    closedPort.close();
  }
  // What is sent to a closed port is freed at once.
  closedPort.postMessage(undefined, [buffer as ArrayBuffer]);
}
