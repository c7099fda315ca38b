import type { DataType, Member } from "../columns/types.ts";

/**
 * A value as a column stores it. Integers, decimals (without their point), dates and times are bigints;
 * floats are numbers; strings and everything else of no fixed width are bytes.
 */
export type Value = null | boolean | bigint | number | Uint8Array;

/** Columns are told apart by identity, not by name: the two sides of a join may both have an "id". */
interface ColumnReference {
  readonly kind: "column";
  readonly type: DataType;
  readonly column: Member;
}

export interface Constant {
  readonly kind: "constant";
  readonly type: DataType;
  readonly value: Value;
  /** A number or string as the caller wrote it, which takes on the type of what it meets if it can. */
  readonly literal?: number | bigint | string;
}

/** One step of kernels. Its inputs already have the types that it works on. */
export interface Call {
  readonly kind: "call";
  readonly type: DataType;
  /** The name of an `Operation`. */
  readonly operation: string;
  readonly inputs: readonly Expression[];
  /** Plain data for the operation, such as the unit of an interval. */
  readonly detail?: unknown;
  /** Bytes that it reads, such as a sorted set of values. They are put into the pool once for a query. */
  readonly data?: Uint8Array;
  /** Some values make it fail, so it may not be moved to where it would see more rows. */
  readonly mayFail: boolean;
  /** How it reads in a plan or an error, with `$0` for its first input and `$$` for a dollar. */
  readonly template?: string;
}

/** The caller's own function. It runs on the calling thread, in an operator of its own. */
export interface Mapping {
  readonly kind: "map";
  readonly type: DataType;
  readonly inputs: readonly [Expression];
  readonly function: (value: unknown) => unknown;
}

/** An expression whose names have been resolved and whose types have been checked. */
export type Expression = ColumnReference | Constant | Call | Mapping;

export function referenceTo(column: Member): ColumnReference {
  return { kind: "column", type: column.type, column };
}

export function inputsOf(expression: Expression): readonly Expression[] {
  return "inputs" in expression ? expression.inputs : [];
}

/** Each part of an expression, itself first. */
export function partsOf(expression: Expression, parts: Expression[] = []): Expression[] {
  parts.push(expression);
  for (const input of inputsOf(expression)) partsOf(input, parts);
  return parts;
}

export function columnsIn(expression: Expression): Member[] {
  return partsOf(expression).flatMap((part) => (part.kind === "column" ? [part.column] : []));
}

export function withInputs(expression: Expression, inputs: readonly Expression[]): Expression {
  if (inputsOf(expression).every((input, index) => input === inputs[index])) return expression;
  if (expression.kind === "map") return { ...expression, inputs: [inputs[0]] };
  return expression.kind === "call" ? { ...expression, inputs } : expression;
}

/** Rewrites every part, inputs first. A part's replacement must have its type. */
export function rewrite(expression: Expression, replace: (part: Expression) => Expression): Expression {
  const inputs = inputsOf(expression).map((input) => rewrite(input, replace));
  return replace(withInputs(expression, inputs));
}

/** Whether evaluating it on rows that the query would not have given it could be noticed. */
export function mayFail(expression: Expression): boolean {
  return partsOf(expression).some((part) => part.kind === "map" || (part.kind === "call" && part.mayFail));
}
