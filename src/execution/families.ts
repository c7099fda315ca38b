// Loads a family of functions when a query first needs it, on this thread and then on the workers.

import { type Families, type FamilyName, loadedFamilies } from "../../functions/families.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import type { ExtensionScript } from "../../runtime/job.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";

interface Loaded<Name extends FamilyName> {
  readonly family: Families[Name];
  /** The same as a script for workers. */
  readonly source: string;
}

const IMPORTS: { readonly [Name in FamilyName]: () => Promise<Loaded<Name>> } = {
  json: () => import("../../generated/families/json.ts"),
  nested: () => import("../../generated/families/nested.ts"),
  numbers: () => import("../../generated/families/numbers.ts"),
  patterns: () => import("../../generated/families/patterns.ts"),
  text: () => import("../../generated/families/text.ts"),
  time: () => import("../../generated/families/time.ts"),
};

const scripts = new Map<FamilyName, ExtensionScript>();

export async function loadFamily<Name extends FamilyName>(name: Name): Promise<void> {
  const { family, source } = await importLazily<Loaded<Name>>(IMPORTS[name]);
  loadedFamilies[name] = family;
  scripts.set(name, { name: `the ${name} functions`, source });
}

/** Has workers load the families that this thread has. */
export function installFamilies(scope: TaskScope): void {
  for (const script of scripts.values()) {
    scope.machine.extensions.set(script.name, script);
    scope.install(script);
  }
}
