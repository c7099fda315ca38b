// How an operation or an aggregate is written in Spark SQL. A spelling gives our value for every input and fails where
// we do, under the settings in src/spark/client/session.ts. Where it cannot, there is none, and the query is refused.
// Each value lies in the Spark type that `carrierOf` gives, to which a spelling's result is cast.

import { nodesOf } from "../columns/type-tree.ts";
import type { DataType } from "../columns/types.ts";
import type { ErrorCode } from "../errors/spillway-error.ts";
import type { Call, Expression, Lambda, Value } from "./expression.ts";
import { boundsOf, INT32, INT64, isExactNumber } from "./types/exact-types.ts";

/** What a spelling is written with. Every string here but a message is Spark SQL. */
export interface Speller {
  /** The call's inputs. Each may be used any number of times. */
  readonly inputs: readonly string[];
  /** Any other expression, such as the input of an input. */
  of(expression: Expression): string;
  constant(type: DataType, value: Value): string;
  text(value: string): string;
  /** Fails with `OVERFLOW` beyond the type's carrier, where `tryCast` gives a null. */
  cast(value: string, type: DataType): string;
  tryCast(value: string, type: DataType): string;
  /** The integer that a date, a timestamp, a time or a duration is stored as. */
  ticksOf(value: string, type: DataType): string;
  ofTicks(ticks: string, type: DataType): string;
  /** Fails the query, for a row that gets to it. The message names the call by default. */
  fail(code: ErrorCode, message?: string): string;
  /** Fails it even in a cast that gives nulls, for a row whose value Spark cannot match. */
  refuse(what: string, remedy: string): string;
  /** For a value that `body` uses more than once. */
  sharing(value: string, body: (value: string) => string): string;
  /** A function for `transform` and the like, with as many parameters as `body` has. */
  lambda(body: (...parameters: string[]) => string): string;
  /** The body of one of our lambdas. Each parameter is given what `sharing` or `lambda` has named. */
  apply(lambda: Lambda, values: readonly string[]): string;
}

/** A template has `$0` for the first input. A function gives nothing for a call that Spark cannot match. */
export type Spelling<Detail> =
  string | { spell(call: Call & { readonly detail: Detail }, spark: Speller): string | undefined }["spell"];

export interface AggregateSpeller extends Omit<Speller, "inputs"> {
  /** `1` for a count of rows. */
  readonly argument: string;
  readonly argumentType: DataType;
  readonly parameter: number | string | undefined;
  /** That of the result. */
  readonly type: DataType;
  /** A call of one of Spark's aggregates, with this call's DISTINCT and OVER. */
  call(name: string, ...inputs: string[]): string;
  /** A row's place in the call's order, from 1. It is null in the rows that the call leaves out. */
  place(): string;
  /** An array of the group's values in that order, nulls too. */
  listed(): string;
  /** A number as a DOUBLE, less one that is the same throughout its group. */
  centered(value: string, type: DataType): string;
}

export interface WindowSpeller extends Pick<Speller, "inputs">, Pick<AggregateSpeller, "place" | "listed"> {
  readonly over: string;
  readonly ignoresNulls: boolean;
  /** Every frame starts with its partition, and every row has the same second input. */
  readonly isAlike: boolean;
  /** The value of an input. Unless it is a constant that Spark takes, the query is refused. */
  countAt(input: number): number;
}

/** A string is the name of Spark's function. */
export type WindowSpelling = string | ((spark: WindowSpeller) => string | undefined);

/** A string is the name of Spark's aggregate. */
export type AggregateSpelling = string | ((spark: AggregateSpeller) => string | undefined);

export function spell<Detail>(
  spelling: Spelling<Detail> | undefined,
  call: Call & { readonly detail: Detail },
  spark: Speller,
): string | undefined {
  return typeof spelling === "string"
    ? spelling.replaceAll(/\$(\d+)/g, (_, place) => spark.inputs[place])
    : spelling?.(call, spark);
}

// Pieces of Spark SQL that spellings share.

/** The ticks of each input. */
export function ticksIn({ inputs }: Call, spark: Speller): string[] {
  return inputs.map(({ type }, place) => spark.ticksOf(spark.inputs[place], type));
}

/** For a body that would not be null by itself where an input is. */
export function ifNoneNull({ inputs }: Pick<Speller, "inputs">, body: string): string {
  return `CASE WHEN ${inputs.map((input) => `${input} IS NOT NULL`).join(" AND ")} THEN ${body} END`;
}

/** A number with no more digits after the point than the type has, or ticks, as a value of the type. It fails beyond that. */
export function fitted(value: string, type: DataType, spark: Speller): string {
  if (!isExactNumber(type))
    return spark.ofTicks(spark.cast(value, type.kind === "date" ? INT32 : INT64), type);
  if (type.kind !== "int" || type.signed) return spark.cast(value, type);
  return spark.sharing(
    value,
    (v) => `IF(${v} < 0 OR ${v} > ${boundsOf(type).greatest}, ${spark.fail("OVERFLOW")}, ${v})`,
  );
}

/** As an integer of 32 bits, from 0 to `most`. It is never null. */
export function within(number: string, most: string | number = 2 ** 31 - 1): string {
  return `INT(least(greatest(${number}, 0), ${most}))`;
}

/** The item at a place from 1, or from -1 at the end, or else null. */
export function itemAt(list: string, place: string): string {
  return `CASE WHEN ${place} <> 0 AND ${place} BETWEEN -size(${list}) AND size(${list}) THEN element_at(${list}, INT(${place})) END`;
}

/** Spark can tell no two maps equal. */
export function hasMap(type: DataType): boolean {
  return nodesOf({ name: "", type }).some((node) => node.type.kind === "map");
}

export const INFINITY = "DOUBLE('inf')";

/** Rounds down. */
export function wholeSteps(ticks: string, step: bigint): string {
  return step === 1n ? ticks : `(${ticks} DIV ${step} - INT(${ticks} % ${step} < 0))`;
}

/** The integer that a whole float is. Spark's own cast goes by the float's shortest text. */
export function integerOf(float: string): string {
  const parts = [0n, 43n, 86n].map(
    (bits) => `BIGINT(${float} / ${1n << bits}D % ${2 ** 43}D) * ${1n << bits}BD`,
  );
  return `(${parts.join(" + ")})`;
}

/** Spark's `floor` gives an integer of 64 bits. */
export function floorOf(float: string): string {
  return `(rint(${float}) - INT(rint(${float}) > ${float}))`;
}

export function truncated(float: string): string {
  return `(signum(${float}) * ${floorOf(`abs(${float})`)})`;
}

/** Half-way goes away from zero. */
export function nearestWhole(float: string): string {
  return `IF(abs(${float} - rint(${float})) = 0.5D, ${float} + signum(${float}) / 2, rint(${float}))`;
}

/** Whether the whole text fits a regular expression of Java's. */
export function fitsPattern(text: string, pattern: string, spark: Speller): string {
  return `rlike(${text}, ${spark.text(`(?s)\\A(?:${pattern})\\z`)})`;
}

/** The regular expression of just this text. */
export function quotedPattern(text: string): string {
  return text.replaceAll(/[^\w ]/gu, (character) => `\\x{${character.codePointAt(0)?.toString(16)}}`);
}

export function memberOf(struct: string, name: string): string {
  return `(${struct}).${quoteName(name)}`;
}

export function quoteName(name: string): string {
  return `\`${name.replaceAll("`", "``")}\``;
}
