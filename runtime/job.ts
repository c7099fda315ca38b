// Jobs, the unit of work that threads are given, and the extensions that some of them need.
//
// V8 grows a heap by how much outlives its collections. So code that runs for each job writes `{ added, ...old }`: on
// Node 20, `{ ...old, added }` makes a hidden class each time.

import { compileFunction } from "node:vm";
import { messageOf } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { explainLoadFailure } from "../memory/shared-memory.ts";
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

/** Code too heavy for every thread to load at its start, such as a codec. It is sent on first use. */
export interface Extension<Api> {
  readonly name: string;
  /** Never set: it carries the type of what the extension's `load()` gives. */
  readonly api?: Api;
}

/** A CommonJS script that requires only Node's own modules and exports `load(host): Promise<Api>`. */
export interface ExtensionScript {
  readonly name: string;
  readonly source: string;
}

export function exportsOf<Exports>(source: string): Exports {
  const module = { exports: {} as Exports };
  compileFunction(source, ["module", "exports", "require"])(module, module.exports, process.getBuiltinModule);
  return module.exports;
}

/**
 * A failure is kept for the jobs that use the extension, so that other queries are not failed by it.
 *
 * @param host what the thread shares with scripts, which have their own copies of all that they import
 */
export async function loadExtension(
  machine: Machine,
  { name, source }: ExtensionScript,
  host?: object,
): Promise<void> {
  const api = await exportsOf<{ load(host?: object): Promise<unknown> }>(source)
    .load(host)
    .catch((thrown: unknown) => jobFailure(`load ${name}`, explainLoadFailure(name, thrown)));
  machine.extensions.set(name, api);
}

export function extensionOf<Api>(machine: Machine, { name }: Extension<Api>): Api {
  const api = machine.extensions.get(name);
  if (api === undefined) throw new SpillwayError("INTERNAL", `A job ran before ${name} was installed.`);
  if (api instanceof SpillwayError) throw api;
  return api as Api;
}
