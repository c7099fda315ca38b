import { messageOf } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { Machine } from "./machine.ts";

/**
 * A step of a few milliseconds that may run on any thread. Its input and output are plain data. It works
 * in blocks reserved beforehand and never allocates from the pool, leaves a file open or keeps state of its own.
 */
export interface Job<Input, Output> {
  readonly name: string;
  run(machine: Machine, input: Input): Output;
}

export function defineJob<Input, Output>(name: string, run: Job<Input, Output>["run"]): Job<Input, Output> {
  return { name, run };
}

/** What a job throws on purpose is a `SpillwayError`; anything else, such as a trap, is the engine's fault. */
export function jobFailure(name: string, thrown: unknown): SpillwayError {
  if (thrown instanceof SpillwayError) return thrown;
  return new SpillwayError("INTERNAL", `The job ${name} failed: ${messageOf(thrown)}`, { cause: thrown });
}
