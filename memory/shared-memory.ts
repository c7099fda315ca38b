import { formatBytes } from "../errors/messages.ts";
import { noAddressSpace } from "./address-space.ts";
import type { Extent } from "./free-list.ts";
import { BLOCK_ALIGNMENT, GiB, KiB } from "./sizes.ts";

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
