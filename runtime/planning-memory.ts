import { Arena } from "../memory/arena.ts";
import { acquireMemory, poolExtent, retireMemory } from "../memory/shared-memory.ts";
import { MiB } from "../memory/sizes.ts";
import { kernelModule } from "./kernel-module.ts";
import { Machine } from "./machine.ts";

export const PLANNING_BYTES = 1.5 * MiB;

const machines = new WeakMap<WebAssembly.Memory, Machine>();

/** One whose memory lies beside the pool, until that is retired. */
export function borrowMachine(bytes: number): Machine {
  const memory = acquireMemory(bytes);
  const machine = machines.get(memory) ?? new Machine(kernelModule(), memory);
  machines.set(memory, machine);
  return machine;
}

/** A query has no memory until it is planned, so kernels that help to plan it work in a small one beside the pool. */
export function withPlanningMemory<Result>(work: (machine: Machine, arena: Arena) => Result): Result {
  const machine = borrowMachine(PLANNING_BYTES);
  try {
    return work(machine, new Arena(poolExtent(PLANNING_BYTES)));
  } finally {
    retireMemory(machine.memory);
  }
}
