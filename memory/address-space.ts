import { readFileSync } from "node:fs";
import { messageOf } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { KiB, MiB } from "./sizes.ts";

/**
 * A worker's range for compiled code, its stack, its heap and the arena that `malloc` gives a thread. After
 * Node 24, V8 adds 256 MiB of tables.
 */
const BYTES_PER_WORKER = (Number.parseInt(process.versions.node, 10) > 24 ? 512 : 256) * MiB;
/** For the calling thread's heap, the SQL parser and Node's other threads. */
const BYTES_LEFT_FREE = 512 * MiB;

export function noAddressSpace(wanted: string, cause: unknown): SpillwayError {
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
