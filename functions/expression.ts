// The one typed tree of expressions, and the ways to walk, rewrite and compare it.

import { isDeepStrictEqual } from "node:util";
import type { DataType, Member } from "../columns/types.ts";

/**
 * A value as a column stores it. Integers, decimals (without their point), dates and times are bigints;
 * floats are numbers; strings and everything else of no fixed width are bytes.
 */
export type Value = null | boolean | bigint | number | Uint8Array;

/**
 * One object from the relation that makes it to the last that reads it. Its name is only for plans and errors: the
 * two sides of a join may both have an "id".
 */
export interface Column extends Member {
  readonly id: number;
}

interface ColumnReference {
  readonly kind: "column";
  readonly type: DataType;
  readonly column: Column;
  /** What the query calls it there. */
  readonly name: string;
}

export interface Constant {
  readonly kind: "constant";
  readonly type: DataType;
  readonly value: Value;
  /** A number or string as the caller wrote it, which takes on the type of what it meets if it can. */
  readonly literal?: number | bigint | string;
}

/** An expression that reads only its parameters, whose ids are their places. What it captures is an input of its call. */
export interface Lambda {
  readonly parameters: readonly Column[];
  readonly body: Expression;
  /** How many vectors of 8 bytes a row its operation works in. */
  readonly spares: number;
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
  /** What it computes for each item of a list. */
  readonly lambda?: Lambda;
  /** What an input lacks for which it has no result, as in "keys that differ". */
  readonly needs?: string;
  /** Some values make it fail, so it may not be moved to where it would see more rows. */
  readonly mayFail: boolean;
  /** How it reads in a plan or an error, with `$0` for its first input and `$$` for a dollar. */
  readonly template?: string;
}

/** The caller's own function. It runs on the calling thread, in an operator of its own. */
export interface Mapping {
  readonly kind: "map";
  readonly type: DataType;
  readonly inputs: readonly Expression[];
  readonly name: string;
  /** Its index among the functions that are held beside the plan. Calls with one index and the same inputs are the same. */
  readonly function: number;
}

/**
 * An expression whose names have been resolved and whose types have been checked. A part that is used twice is one
 * object, so whatever walks an expression must come to each part once: written out, it may be astronomically large.
 */
export type Expression = ColumnReference | Constant | Call | Mapping;

let columnCount = 0;

export function newColumn(name: string, type: DataType): Column {
  return { id: columnCount++, name, type };
}

export function referenceTo(column: Column): ColumnReference {
  return { kind: "column", type: column.type, column, name: column.name };
}

export function inputsOf(expression: Expression): readonly Expression[] {
  return "inputs" in expression ? expression.inputs : [];
}

/** Unset for anything but a call. */
export function operationOf(expression: Expression): string | undefined {
  return expression.kind === "call" ? expression.operation : undefined;
}

/** Each part of an expression once, itself first. */
export function partsOf(expression: Expression): Expression[] {
  const parts = new Set([expression]);
  for (const part of parts) for (const input of inputsOf(part)) parts.add(input);
  return [...parts];
}

export function columnsIn(expression: Expression): Column[] {
  if (expression.kind === "column") return [expression.column];
  return partsOf(expression).flatMap((part) => (part.kind === "column" ? part.column : []));
}

export function readsOnly(expression: Expression, columns: Pick<ReadonlySet<Column>, "has">): boolean {
  return columnsIn(expression).every((column) => columns.has(column));
}

export function withInputs(expression: Expression, inputs: readonly Expression[]): Expression {
  if (inputsOf(expression).every((input, index) => input === inputs[index])) return expression;
  return "inputs" in expression ? { ...expression, inputs } : expression;
}

/** Makes a function of expressions that works out each answer once. It is given itself, for the inputs. */
export function memoized<Result>(
  work: (expression: Expression, ofInput: (input: Expression) => Result) => Result,
): (expression: Expression) => Result {
  const known = new WeakMap<Expression, Result>();
  const answer = (expression: Expression): Result => {
    if (!known.has(expression)) known.set(expression, work(expression, answer));
    return known.get(expression) as Result;
  };
  return answer;
}

/** Rewrites every part, inputs first. A part's replacement must have its type. */
export function rewriter(replace: (part: Expression) => Expression): (expression: Expression) => Expression {
  return memoized((part, rewritten) => replace(withInputs(part, inputsOf(part).map(rewritten))));
}

export function rewrite(expression: Expression, replace: (part: Expression) => Expression): Expression {
  return rewriter(replace)(expression);
}

/** Puts expressions in the place of columns. */
export function substituter(
  replacements: Pick<ReadonlyMap<Column, Expression>, "get">,
): (expression: Expression) => Expression {
  return rewriter((part) => (part.kind === "column" && replacements.get(part.column)) || part);
}

export const hasMapping: (expression: Expression) => boolean = memoized(
  (part, inner) => part.kind === "map" || inputsOf(part).some(inner),
);

/**
 * The operation behind all that is random: a hash of a seed, which is its detail, and of numbers that tell rows apart.
 * It has no inputs until the optimizer gives it those. From then on it may be copied and computed again as any call may.
 */
export const DRAW = "draw";

/** Whether it has a draw that still lacks its inputs. */
export const isVolatile: (expression: Expression) => boolean = memoized(
  (part, inner) => (operationOf(part) === DRAW && inputsOf(part).length === 0) || inputsOf(part).some(inner),
);

/** Whether evaluating it on rows that the query would not have given it could be noticed. */
export const mayFail: (expression: Expression) => boolean = memoized(
  (part, inner) => part.kind === "map" || (part.kind === "call" && (part.mayFail || part.inputs.some(inner))),
);

/** How many parts it has when it is written out. */
export const sizeOf: (expression: Expression) => number = memoized((part, inner) =>
  inputsOf(part).reduce((size, input) => size + inner(input), 1),
);

export const depthOf: (expression: Expression) => number = memoized((part, inner) =>
  inputsOf(part).reduce((depth, input) => Math.max(depth, inner(input) + 1), 1),
);

// Telling that two expressions say the same, wherever they were written.

function mix(hash: number, item: number): number {
  return Math.imul(hash ^ item, 0x01000193) ^ (hash >>> 15);
}

function hashOfBytes(bytes: Uint8Array): number {
  return bytes.reduce(mix, bytes.length);
}

function hashOfText(text: string): number {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = mix(hash, text.charCodeAt(index));
  return hash;
}

const hashOf = memoized<number>((part, inner) => {
  if (part.kind === "column") return part.column.id;
  if (part.kind === "constant")
    return part.value instanceof Uint8Array ? hashOfBytes(part.value) : hashOfText(String(part.value));
  const own = part.kind === "map" ? part.function : hashOfText(part.operation + (part.template ?? ""));
  return part.inputs.map(inner).reduce(mix, own);
});

/** What each was last found to be the same as, so that shared parts are compared once. */
const twins = new WeakMap<Expression, Expression>();

export function isSame(a: Expression, b: Expression): boolean {
  if (a === b || twins.get(a) === b) return true;
  if (a.kind === "column") return b.kind === "column" && a.column === b.column;
  if (a.kind !== b.kind || hashOf(a) !== hashOf(b)) return false;
  const own = (part: Expression): unknown[] =>
    part.kind === "call"
      ? [part.type, part.operation, part.detail, part.data, part.lambda, part.inputs.length]
      : part.kind === "map"
        ? [part.function, part.inputs.length]
        : [part.type, part.kind === "constant" && part.value];
  const others = inputsOf(b);
  const areSame =
    isDeepStrictEqual(own(a), own(b)) && inputsOf(a).every((input, index) => isSame(input, others[index]));
  if (areSame) twins.set(a, b);
  return areSame;
}

/** A map whose keys are expressions, by what they say. */
export class ExpressionMap<Item> {
  readonly #buckets = new Map<number, [Expression, Item][]>();

  get(key: Expression): Item | undefined {
    return this.#buckets.get(hashOf(key))?.find(([known]) => isSame(known, key))?.[1];
  }

  /** The item that the key has, or else the one that `make` gives it. */
  intern(key: Expression, make: () => Item): Item {
    const known = this.get(key);
    if (known !== undefined) return known;
    const item = make();
    this.#buckets.set(hashOf(key), [...(this.#buckets.get(hashOf(key)) ?? []), [key, item]]);
    return item;
  }
}

/** The first of each that are the same. */
export function withoutRepeats(expressions: readonly Expression[]): Expression[] {
  const first = new ExpressionMap<number>();
  return expressions.filter((expression, index) => first.intern(expression, () => index) === index);
}
