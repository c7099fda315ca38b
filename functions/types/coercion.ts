// How values of different types meet. A literal takes the type of what is beside it where that changes no value.

import { isDeepStrictEqual } from "node:util";
import { commonType } from "../../columns/conversions.ts";
import { type DataType, isNested } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { WHEN } from "../branching.ts";
import { castNumber, toFloat32 } from "../casts/cast.ts";
import { describeTyped } from "../describe.ts";
import type { Expression } from "../expression.ts";
import { family } from "../families.ts";
import { foldConstants } from "../fold.ts";
import { callOf, wrongType } from "../operation.ts";
import {
  areOnOneScale,
  constantAs,
  constantOf,
  literalAsDecimal,
  literalAsText,
  literalOf,
} from "./constants.ts";
import {
  BOOL,
  boundsOf,
  decimalOf,
  FLOAT64,
  INT64,
  isExactNumber,
  isNumber,
  scaleOf,
  stepsPerWhole,
  wholeDigitsOf,
} from "./exact-types.ts";
import { INTERVAL } from "./interval-text.ts";
import { isSpan } from "./intervals.ts";
import { isList, isRow, isWrittenStruct, membersOf, rowsLineUp, structInPlaceOf } from "./members.ts";
import { COMPARE, ORDER_AGAINST_FLOAT } from "./order.ts";
import { widen, widenExactly } from "./widen.ts";

export type Pair = readonly [Expression, Expression];

export function asCondition(what: string, expression: Expression): Expression {
  if (expression.type.kind === "bool" || expression.type.kind === "null") return widen(expression, BOOL);
  throw wrongType(what, "a condition", expression, "Compare it with something.");
}

/** In SQL, a number is true unless it is 0. */
export function asSqlCondition(what: string, expression: Expression): Expression {
  return castNumber(expression, BOOL) ?? asCondition(what, expression);
}

/** What a string literal may spell beside each kind of type. */
const SPELLINGS: Partial<Record<DataType["kind"], string>> = {
  int: "12",
  float: "1.5",
  decimal: "1.50",
  date: "2026-03-04",
  timestamp: "2026-03-04 05:06:07",
  time: "05:06:07",
  duration: "100:30:00",
  interval: "2 days 03:04:05",
};

function remedyFor(a: Expression, b: Expression): string {
  if (isNested(a.type) || isNested(b.type))
    return "Read them with one `schema`, or take their parts with field().";
  const [text, other] = a.type.kind === "string" ? [a, b] : [b, a];
  const example = SPELLINGS[other.type.kind];
  return example && text.type.kind === "string" && isLiteral(text) && !isLiteral(other)
    ? `The text must be a valid value of that type, as "${example}" is. Otherwise use cast().`
    : "Give them one type with cast().";
}

function mismatch(what: string, a: Expression, b: Expression): SpillwayError {
  const remedy = remedyFor(a, b);
  return new SpillwayError(
    "INVALID_QUERY",
    `${what} cannot mix ${describeTyped(a)} with ${describeTyped(b)}. ${remedy}`,
  );
}

function zoneOf(type: DataType): string | undefined {
  return type.kind === "timestamp" ? type.timezone : undefined;
}

function inZoneOf(other: DataType, type: DataType): DataType {
  if (type.kind !== "timestamp" || other.kind !== "timestamp") return type;
  return { ...other, unit: type.unit };
}

/** A type for the values of both, if there is one. */
function typeForBoth(a: DataType, b: DataType): DataType | undefined {
  if (isDeepStrictEqual(a, b) || b.kind === "null") return a;
  if (a.kind === "null") return b;
  if (isRow(a) || isRow(b)) return undefined;
  if (isNested(a)) return rowsLineUp(a, b) ? commonType(a, b) : undefined;
  if (isNumber(a) && isNumber(b) && (a.kind === "float" || b.kind === "float")) return FLOAT64;
  if (isSpan(a) && isSpan(b) && !areOnOneScale(a, b)) return INTERVAL;
  if (!areOnOneScale(a, b))
    return [a, b].every(({ kind }) => kind === "string" || kind === "binary") ? commonType(a, b) : undefined;
  if (!isExactNumber(a)) return inZoneOf(zoneOf(a) ? a : b, stepsPerWhole(a) >= stepsPerWhole(b) ? a : b);
  const isHuge = (type: DataType): boolean => boundsOf(type).greatest > boundsOf(INT64).greatest;
  if (a.kind === "int" && b.kind === "int" && (a.signed === b.signed || !(isHuge(a) || isHuge(b))))
    return commonType(a, b);
  const scale = Math.max(scaleOf(a), scaleOf(b));
  return decimalOf(Math.max(wholeDigitsOf(a), wholeDigitsOf(b)) + scale, scale);
}

function isLiteral(expression: Expression): boolean {
  return expression.kind === "constant" && expression.literal !== undefined;
}

/** A literal as what it means beside a type. Beside a decimal, 0.1 is a tenth and not the nearest float. */
function meaningBeside(expression: Expression, type: DataType, keepsExact: boolean): Expression {
  if (isNested(type) && isLiteral(expression) && expression.type.kind === "string") {
    const spelt = foldConstants(family("nested").castNested(expression, type, false) ?? expression);
    return spelt.kind === "constant" ? spelt : expression;
  }
  const asDecimal = keepsExact && isNumber(expression.type) ? literalAsDecimal(expression) : undefined;
  return constantAs(expression, type) ?? literalAsText(expression, type) ?? asDecimal ?? expression;
}

/** A float32's 0.1 is what a decimal's 0.1 means beside it, though as a float64 it is another number. */
function roundedBeside(expression: Expression, other: DataType): Expression {
  const isRounded = other.kind === "float" && other.bits === 32 && scaleOf(expression.type) > 0;
  return isRounded ? toFloat32(expression, other) : expression;
}

/** A part of a constant is a constant, and text in it may spell a date as a literal does. */
function partOfConstant(part: Expression): Expression {
  const folded = foldConstants(part);
  const isText =
    folded.kind === "constant" && folded.type.kind === "string" && folded.value instanceof Uint8Array;
  return isText ? literalOf(Buffer.from(folded.value).toString()) : folded;
}

type Unifier = (what: string, expressions: readonly Expression[]) => readonly Expression[];

/**
 * Gives structs one type, each member as if it stood alone. A row's members go by their places, and others by
 * their names. Unset unless they differ in type, have the same members, and one of them was written in the query.
 */
function unifyMembers(
  what: string,
  structs: readonly Expression[],
  unifyEach: Unifier,
): Expression[] | undefined {
  const written = structs.find(isWrittenStruct);
  if (!written || structs.every(({ type }) => type.kind === "null" || isDeepStrictEqual(type, written.type)))
    return undefined;
  const model = structs.find(({ type }) => type.kind === "struct" && !isRow(type)) ?? written;
  if (model.type.kind !== "struct") return undefined;
  const names = model.type.members.map(({ name }) => name);
  const columns = names.map((): Expression[] => []);
  for (const struct of structs) {
    const { type } = struct;
    if (type.kind === "null") {
      for (const column of columns) column.push(struct);
      continue;
    }
    if (type.kind !== "struct" || type.members.length !== names.length) return undefined;
    const places = isRow(type)
      ? [...names.keys()]
      : names.map((name) => type.members.findIndex((member) => member.name === name));
    if (places.includes(-1)) return undefined;
    const parts = membersOf(struct, type.members);
    for (const [index, place] of places.entries())
      columns[index].push(struct.kind === "constant" ? partOfConstant(parts[place]) : parts[place]);
  }
  const unified = columns.map((column) => unifyEach(what, column));
  return structs.map((struct, index) =>
    structInPlaceOf(
      struct,
      names,
      unified.map((column) => column[index]),
    ),
  );
}

/** Gives lists one type by their items. Unset where their own types have one in common. */
function unifyItems(what: string, expressions: readonly Expression[]): Expression[] | undefined {
  const lists = expressions.filter(({ type }) => type.kind !== "null");
  if (!lists.every(isList) || lists.every(({ type }) => typeForBoth(lists[0].type, type))) return undefined;
  return family("nested").unifyLists(what, expressions);
}

/** Gives all of them one type. */
export function unify(what: string, expressions: readonly Expression[]): Expression[] {
  const structs = unifyMembers(what, expressions, unify) ?? unifyItems(what, expressions);
  if (structs) return structs;
  // Literals come last, and constants before them, so that they can adapt to the rest.
  const rank = (expression: Expression): number =>
    Number(expression.kind === "constant") + Number(isLiteral(expression));
  const order = [...expressions.keys()].sort((a, b) => rank(expressions[a]) - rank(expressions[b]));
  const meant = [...expressions];
  let widest: Expression = constantOf({ kind: "null" }, null);
  let type = widest.type;
  for (const index of order) {
    const given = expressions[index];
    // Text among literals stays text: `then(1).otherwise("2")` is a mistake.
    const adapts = isLiteral(given) && !(isLiteral(widest) && given.type.kind === "string");
    meant[index] = adapts ? meaningBeside(given, type, type.kind === "decimal") : given;
    const own = meant[index].type;
    const both = typeForBoth(
      type,
      given.kind === "constant" && widest.kind !== "constant" ? inZoneOf(type, own) : own,
    );
    if (both === undefined) throw mismatch(what, widest, given);
    if (widest.type.kind === "null") widest = given;
    type = both;
  }
  return meant.map((expression) => widenExactly(expression, type));
}

function isLongInteger({ type }: Expression): boolean {
  return type.kind === "int" && type.bits === 64;
}

const comparableMembers: Unifier = (what, [a, b]) =>
  unify(what, [roundedBeside(a, b.type), roundedBeside(b, a.type)]);

/** Both in one type; or a 64-bit integer and a float64, which no type holds both of. */
function meet(what: string, givenLeft: Expression, givenRight: Expression): Pair {
  const structs =
    unifyMembers(what, [givenLeft, givenRight], comparableMembers) ??
    unifyItems(what, [givenLeft, givenRight]);
  if (structs) return [structs[0], structs[1]];
  const [left, right] = [
    roundedBeside(givenLeft, givenRight.type),
    roundedBeside(givenRight, givenLeft.type),
  ];
  const adapts = (a: Expression, b: Expression): boolean =>
    a.kind === "constant" && (isLiteral(a) || !isLiteral(b));
  const b = adapts(right, left) ? meaningBeside(right, left.type, isExactNumber(left.type)) : right;
  const a = adapts(left, b) ? meaningBeside(left, b.type, isExactNumber(b.type)) : left;
  const type = typeForBoth(a.type, b.type);
  if (type === undefined) throw mismatch(what, givenLeft, givenRight);
  const convert = (side: Expression): Expression =>
    type.kind === "float" && isLongInteger(side)
      ? side
      : isNested(type)
        ? widenExactly(side, type)
        : widen(side, type, "saturate");
  return [convert(a), convert(b)];
}

const ZERO = constantOf(INT64, 0n);

/** Two values of one type that compare as these do. */
export function comparable(what: string, left: Expression, right: Expression): Pair {
  const [a, b] = meet(what, left, right);
  if (a.type.kind === b.type.kind) return [a, b];
  return isLongInteger(a)
    ? [callOf(ORDER_AGAINST_FLOAT, INT64, [a, b], {}), ZERO]
    : [ZERO, callOf(ORDER_AGAINST_FLOAT, INT64, [b, a], {})];
}

/** An integer that no float is equals none, as a null does. */
function floatOrNull(integer: Expression): Expression {
  const float = widen(integer, FLOAT64);
  const isExact = callOf(
    COMPARE.eq,
    BOOL,
    [callOf(ORDER_AGAINST_FLOAT, INT64, [integer, float], {}), ZERO],
    {},
  );
  return callOf(WHEN, FLOAT64, [isExact, float, constantOf(FLOAT64, null)], { template: "$1" });
}

/** Keys of one type, each made of its own side alone, that are equal just when these are. */
export function comparableKeys(what: string, left: Expression, right: Expression): [Expression, Expression] {
  const [a, b] = meet(what, left, right);
  if (a.type.kind === b.type.kind) return [a, b];
  return isLongInteger(a) ? [floatOrNull(a), b] : [a, floatOrNull(b)];
}
