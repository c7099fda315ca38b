import { readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { MiB } from "../../memory/sizes.ts";

// What lies outside the pool, as docs/memory.md gives it.
/** Node and the engine's code, with the SQL parser and a writer. */
const PROCESS_BYTES = 96 * MiB;
/** For the caller's program and its garbage. A query runs without workers, so they never take from this. */
const CALLER_BYTES = 48 * MiB;
/** With zstd. */
const WORKER_BYTES = 18 * MiB;
/** Below this, ordinary files would be refused, which is worse than to risk the container. */
const LEAST_LIMIT = 8 * MiB;
/** Each thread works on a chunk of its own, so more threads than this allows would only shorten the runs. */
const LIMIT_PER_THREAD = 8 * MiB;
/** The part of the memory that is left which workers may fill. */
const WORKERS_PART = 3 / 4;

/** Lambda's limit shows in no cgroup. */
function availableMemory(): number {
  const lambda = Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) * MiB;
  return Math.min(...[totalmem(), process.constrainedMemory(), lambda].filter((bytes) => bytes > 0));
}

function cgroupWords(file: string): string[] {
  try {
    return readFileSync(`/sys/fs/cgroup/${file}`, "utf8").trim().split(" ");
  } catch {
    // Another system, or the other version of cgroups.
    return [];
  }
}

/** Node 20 counts the host's cores, whatever the container's quota. */
function availableCores(): number {
  const [quota, period] = ["cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]
    .flatMap(cgroupWords)
    .map(Number);
  return Math.min(availableParallelism(), quota > 0 ? Math.ceil(quota / period) : Infinity);
}

/** A quarter of the memory, but no more than half of what the process and the caller's `threads` leave. */
export function defaultLimit(threads: number): number {
  const memory = availableMemory();
  const left = memory - PROCESS_BYTES - threads * WORKER_BYTES;
  return Math.floor(Math.min(memory / 4, Math.max(left / 2, LEAST_LIMIT)));
}

export function defaultThreads(memoryLimit: number): number {
  const left = Math.max(availableMemory() - PROCESS_BYTES - CALLER_BYTES - memoryLimit, 0);
  const fitting = Math.floor((left * WORKERS_PART) / WORKER_BYTES);
  return Math.min(availableCores(), Math.ceil(memoryLimit / LIMIT_PER_THREAD), fitting);
}
