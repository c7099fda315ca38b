// The options of the caller's functions: `map` and `registerFunction`.

import type { DataType } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { functionNamed } from "../../functions/names.ts";
import type { CallersFunction } from "../../operators/call-function.ts";
import { withInstants } from "../../operators/scan/objects/inference.ts";
import { checkOptions, invalid, toType } from "./check.ts";

export interface MapOptions {
  /** For an async function, the most calls that a query leaves unanswered at one time. By default 1. */
  readonly concurrency?: number;
}

export interface FunctionOptions extends MapOptions {
  /** The type of its results, as `cast` names it. */
  readonly returns: string;
}

export interface TypedFunction extends CallersFunction {
  /** For plans and errors. */
  readonly name: string;
  readonly type: DataType;
}

/** SQL reads these as calls, though they are not functions. */
const SYNTAX = ["cast", "try_cast", "columns", "exists", "extract", "grouping", "grouping_id", "unnest"];

function isFunction(value: unknown): value is CallersFunction["run"] {
  return typeof value === "function";
}

function toFunction(owner: string, run: unknown, { concurrency = 1 }: MapOptions): CallersFunction {
  if (!isFunction(run)) throw invalid(`What ${owner} is to call`, "a function", run);
  if (!Number.isSafeInteger(concurrency) || concurrency < 1)
    throw invalid("concurrency", "a whole number, 1 or more", concurrency);
  return { run, concurrency, skipsNulls: false };
}

export function mappedFunction(run: unknown, type: unknown, options: MapOptions): TypedFunction {
  checkOptions("map()", options, ["concurrency"]);
  const called = toFunction("map()", run, options);
  return { ...called, name: "map", type: withInstants(toType("The type of map()", type)) };
}

export function namedFunction(given: unknown, run: unknown, options: FunctionOptions): TypedFunction {
  const owner = "registerFunction()";
  if (typeof given !== "string" || !/^[\p{L}_][\p{L}\d_]*$/u.test(given))
    throw invalid(`The name in ${owner}`, "a word of letters, digits and underscores", given);
  const name = given.toLowerCase();
  if (functionNamed(name) || SYNTAX.includes(name))
    throw new SpillwayError("INVALID_QUERY", `${owner}: ${name}() is built in. Choose another name.`);
  checkOptions(owner, options, ["returns", "concurrency"]);
  return { ...toFunction(owner, run, options), name, type: withInstants(toType("returns", options.returns)) };
}
