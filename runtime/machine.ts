// Instances of the WebAssembly kernels, over the engine's memory or a small one for planning.

import { type Kernels, kernelBytes } from "../generated/kernels.ts";
import { acquireMemory, poolExtent, retireMemory } from "../memory/shared-memory.ts";
import { Arena, MiB } from "../memory/sizes.ts";

export type { Kernels };

/** One thread's way into the engine's memory: the kernels, and views for reading their results. */
export class Machine {
  /** Addresses may be passed as they are. One that a kernel returns needs `>>> 0` above 2 GiB. */
  readonly kernels: Kernels;
  readonly memory: WebAssembly.Memory;
  readonly view: DataView;
  /** What installed extensions gave, by name. */
  readonly extensions = new Map<string, unknown>();

  constructor(module: WebAssembly.Module, memory: WebAssembly.Memory) {
    this.kernels = new WebAssembly.Instance(module, { env: { memory } }).exports as unknown as Kernels;
    this.memory = memory;
    this.view = new DataView(memory.buffer);
  }

  /** A view, not a copy. */
  bytes(address: number, length: number): Uint8Array {
    return new Uint8Array(this.view.buffer, address, length);
  }

  getU32(address: number): number {
    return this.view.getUint32(address, true);
  }

  setU32(address: number, value: number): void {
    this.view.setUint32(address, value, true);
  }
}

function compiledOnce(bytesOf: () => BufferSource): () => WebAssembly.Module {
  let compiled: WebAssembly.Module | undefined;
  return () => {
    compiled ??= new WebAssembly.Module(bytesOf());
    return compiled;
  };
}

/** Gives the kernels of a family of functions, working in a machine's memory. */
export function familyKernels<Own>(bytesOf: () => BufferSource): (machine: Machine) => Own {
  const module = compiledOnce(bytesOf);
  const instances = new WeakMap<Machine, Own>();
  return (machine) => {
    const { memory } = machine;
    const kernels =
      instances.get(machine) ?? (new WebAssembly.Instance(module(), { env: { memory } }).exports as Own);
    instances.set(machine, kernels);
    return kernels;
  };
}

/** Workers are sent the module, and so share its optimized code. */
export const kernelModule = compiledOnce(kernelBytes);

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
