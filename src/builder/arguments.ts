import { isDate, isUint8Array } from "node:util/types";
import { copyOfDate } from "../../columns/precise-date.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { suggestFunction } from "../../functions/names.ts";
import type { Literal } from "../../functions/types/constants.ts";
import { checkColumnName, checkText, invalid } from "../options/check.ts";
import { Aggregating, Computed, SortKey, Unfinished, Windowless } from "./parts.ts";
import { Runnable } from "./runnable.ts";
import { type Input, type Unbound, unboundColumn } from "./unbound.ts";

// Turns what the caller passed into parts of a query, which share nothing that the caller could change later.

const LITERALS = "null, a boolean, a number, a bigint, a string, a Date or a Uint8Array";
const EXPRESSIONS = `an expression, ${LITERALS}`;

/** Says what the caller probably meant, where the mistake is a common one. */
export function misplaced(what: string, expected: string, value: unknown): SpillwayError {
  const refuse = (found: string, remedy: string): SpillwayError =>
    new SpillwayError("INVALID_QUERY", `${what} must be ${expected}, not ${found}. ${remedy}`.trimEnd());
  if (value instanceof Aggregating) {
    const remedy =
      "Give it a name in aggregate(), and use that column in a later verb. For a value in each row, use over().";
    return refuse(`the aggregate ${value.node.called}()`, remedy);
  }
  if (value instanceof SortKey) return refuse("a sort key", "asc() and desc() belong in sort().");
  if (value instanceof Computed) {
    const { notBuiltIn } = value.node.parts;
    return refuse(`the expression ${value.node.text}`, notBuiltIn ? suggestFunction(notBuiltIn).trim() : "");
  }
  if (typeof value === "function") {
    const remedy =
      'Write an expression such as col("a").gt(1), or run a function with col("a").map(fn, type).';
    return refuse("a function", remedy);
  }
  if (value instanceof Unfinished) return refuse("a bare when()", "Finish it with then(value).");
  if (value instanceof Windowless) return refuse("a bare window function", "Finish it with over().");
  if (value instanceof Runnable) return refuse("a query", "To match the rows of another query, use join().");
  if (Array.isArray(value)) return refuse("an array", "Pass its items one by one.");
  return invalid(what, expected, value);
}

export function toLiteral(what: string, value: unknown, expected = LITERALS): Literal {
  if (typeof value === "string") checkText(what, value);
  if (value === null || ["boolean", "number", "bigint", "string"].includes(typeof value))
    return value as Literal;
  if (isUint8Array(value)) return new Uint8Array(value);
  if (!isDate(value)) throw misplaced(what, expected, value);
  if (Number.isNaN(value.getTime())) throw invalid(what, "a valid Date", value);
  return copyOfDate(value);
}

/** A bare string is a literal. */
export function operandNode(what: string, value: unknown): Input {
  if (value instanceof Computed) return value.node;
  return toLiteral(what, value, EXPRESSIONS);
}

/** A bare string is a column. */
export function keyNode(what: string, value: unknown): Unbound {
  if (value instanceof Computed) return value.node;
  if (typeof value !== "string")
    throw misplaced(what, "a column's name or an expression, such as col() or lit()", value);
  checkColumnName(what, value);
  return unboundColumn(value);
}

export function checkSome(owner: string, what: string, values: readonly unknown[]): void {
  if (values.length === 0) throw new SpillwayError("INVALID_QUERY", `${owner}() needs at least one ${what}.`);
}

/** Where other libraries take more arguments, passing over them would quietly give another result. */
export function checkNoMore(owner: string, surplus: readonly unknown[], remedy: string): void {
  if (surplus.length > 0)
    throw new SpillwayError("INVALID_QUERY", `${owner}() has too many arguments. ${remedy}`);
}
