import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Operation } from "../operation.ts";
import { CASTS } from "./casts.ts";
import { COMPARISONS } from "./comparisons.ts";
import { LOGIC } from "./logic.ts";
import { NESTED } from "./nested.ts";
import { NUMBERS } from "./numbers.ts";
import { TEXT } from "./text.ts";
import { TIME } from "./time.ts";

const FAMILIES: readonly (readonly Operation<unknown>[])[] = [
  LOGIC,
  COMPARISONS,
  NUMBERS,
  TIME,
  CASTS,
  TEXT,
  NESTED,
];

const OPERATIONS = new Map(FAMILIES.flat().map((operation) => [operation.name, operation]));

export function operationNamed(name: string): Operation<unknown> {
  const operation = OPERATIONS.get(name);
  if (operation) return operation;
  throw new SpillwayError("INTERNAL", `There is no operation "${name}".`);
}
