// Most functions are in families that are loaded when a query first calls one. Each is a folder of families/, with
// kernels of its own in kernels/families/. The build lists their names, which is all that is known of them till then.

import { LAZY_FUNCTIONS } from "../generated/function-index.ts";
import type { ScalarFunction } from "./operation.ts";

export interface Families {
  readonly json: typeof import("./families/json/index.ts");
  readonly nested: typeof import("./families/nested/index.ts");
  readonly numbers: typeof import("./families/numbers/index.ts");
  readonly patterns: typeof import("./families/patterns/index.ts");
  readonly text: typeof import("./families/text/index.ts");
  readonly time: typeof import("./families/time/index.ts");
}

export type FamilyName = keyof Families;

export const loadedFamilies: { -readonly [Name in FamilyName]?: Families[Name] } = {};

/** Binding cannot wait, so it throws this. The query is planned again once the family is there. */
export class FamilyWanted {
  readonly family: FamilyName;

  constructor(family: FamilyName) {
    this.family = family;
  }
}

/** For a binder that leaves some types to a family. */
export function family<Name extends FamilyName>(name: Name): Families[Name] {
  const loaded: Families[Name] | undefined = loadedFamilies[name];
  if (loaded) return loaded;
  throw new FamilyWanted(name);
}

/** Stand-ins for a family's entries, without their doc lines. */
export function functionsOf(name: FamilyName): ScalarFunction[] {
  return (LAZY_FUNCTIONS[name] ?? []).map(([least, most, isOperator, ...names], place) => ({
    names,
    syntax: isOperator ? names[0] : undefined,
    arity: [least, most ?? Infinity],
    doc: "",
    bind: (...call) => family(name).FUNCTIONS[place].bind(...call),
  }));
}
