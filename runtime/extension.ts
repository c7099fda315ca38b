import { compileFunction } from "node:vm";
import { SpillwayError } from "../errors/spillway-error.ts";
import { explainLoadFailure } from "../memory/address-space.ts";
import { jobFailure } from "./job.ts";
import type { Machine } from "./machine.ts";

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
