// The registry by name. Window functions are made of scalar ones, and so join them only here.

import { suggestName } from "../errors/messages.ts";
import { type AggregateDefinition, NAMED_AGGREGATES } from "./aggregate/named.ts";
import { type FamilyName, functionsOf } from "./families.ts";
import type { ScalarFunction } from "./operation.ts";
import { SCALAR_SECTIONS } from "./registry.ts";
import { WINDOW_FUNCTIONS, type WindowDefinition } from "./windows.ts";

type Named = ScalarFunction | AggregateDefinition | WindowDefinition;

/** Every function, under the heading that it has in docs/functions.md. */
export function sectionsOf(
  ofFamily: (name: FamilyName) => readonly ScalarFunction[],
): Record<string, readonly Named[]> {
  const { Logic, Comparisons, Numbers, Text, Time, Nested } = SCALAR_SECTIONS;
  return {
    Logic,
    Comparisons,
    Numbers: [...Numbers, ...ofFamily("numbers")],
    Text: [...Text, ...ofFamily("text")],
    Patterns: ofFamily("patterns"),
    "Dates and times": [...Time, ...ofFamily("time")],
    "Lists, structs and maps": [...Nested, ...ofFamily("nested")],
    JSON: ofFamily("json"),
    Aggregates: NAMED_AGGREGATES,
    "Window functions": WINDOW_FUNCTIONS,
  };
}

const DEFINITIONS = Object.values(sectionsOf(functionsOf)).flat();
const BY_NAME = new Map(DEFINITIONS.flatMap((entry) => entry.names.map((name) => [name, entry])));

/** Those that are written as calls. */
export const FUNCTION_NAMES: readonly string[] = DEFINITIONS.flatMap(({ names, syntax }) =>
  names.slice(syntax ? 1 : 0),
);

/** By one of SQL's names, in lower case. */
export function functionNamed(name: string): Named | undefined {
  return BY_NAME.get(name);
}

/** A sentence about a name that no function has, with a space before it. */
export function suggestFunction(name: string, registered: Iterable<string> = []): string {
  return suggestName(
    name,
    [...registered, ...FUNCTION_NAMES],
    "docs/functions.md lists those that there are.",
  );
}
