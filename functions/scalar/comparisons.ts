// The comparison operators, BETWEEN and IN.

import { cellWidth, OFFSET_BYTES } from "../../columns/batch.ts";
import { hasOrder, isJson, isNested } from "../../columns/types.ts";
import { BYTES } from "../../kernels/layout/batch.ts";
import { total } from "../../memory/sizes.ts";
import { allOf, anyOf } from "../branching.ts";
import { castTo } from "../casts/cast.ts";
import { describeValue, inTemplate } from "../describe.ts";
import { valueIn, writeValue } from "../evaluate/program.ts";
import type { Call, Expression, Value } from "../expression.ts";
import { family } from "../families.ts";
import { foldConstants } from "../fold.ts";
import {
  type Binder,
  callOf,
  defineOperation,
  type Invocation,
  type ScalarFunction,
  wrongType,
} from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";
import { comparable } from "../types/coercion.ts";
import { areOnOneScale, constantAs, constantOf } from "../types/constants.ts";
import { BOOL, type Form, formOf, INT64, isNumber } from "../types/exact-types.ts";
import { withEqualBytes } from "../types/nested-types.ts";
import { COMPARE, equalityKeyOf, orderKeyOf } from "../types/order.ts";

const SIGNS = { eq: "=", ne: "<>", lt: "<", le: "<=", gt: ">", ge: ">=" };

type Comparison = keyof typeof SIGNS;

export function compare(name: Comparison, what: string, left: Expression, right: Expression): Expression {
  const needsOrder = name !== "eq" && name !== "ne";
  const pair = comparable(what, left, right).map((side) =>
    needsOrder ? orderKeyOf(side) : withEqualBytes(equalityKeyOf(side)),
  );
  if (needsOrder && !hasOrder(pair[0].type)) throw wrongType(what, "values with an order", pair[0]);
  return callOf(COMPARE[name], BOOL, pair, { template: `($0 ${SIGNS[name]} $1)` });
}

/** In SQL, a bool beside a number is 0 or 1, and JSON is the value that it spells. */
function meantBeside(what: string, input: Expression, other: Expression): Expression {
  if (isJson(input.type) && !isJson(other.type)) return family("json").comparedWith(what, input, other);
  return input.type.kind === "bool" && isNumber(other.type) ? castTo(input, INT64) : input;
}

export function compareInSql(
  name: Comparison,
  what: string,
  left: Expression,
  right: Expression,
): Expression {
  return compare(name, what, meantBeside(what, left, right), meantBeside(what, right, left));
}

function operator(name: Comparison, doc: string) {
  const sign = SIGNS[name];
  const bind: Binder = (what, [a, b]) => compareInSql(name, what, a, b);
  return { names: [sign], syntax: `a ${sign} b`, arity: [2, 2], doc, bind } as const;
}

function method<Name extends Comparison>(name: Name) {
  const bind: Binder = (what, [a, b]) => compare(name, what, a, b);
  return { names: [], method: name, arity: [2, 2], doc: `As ${SIGNS[name]}.`, bind } as const;
}

function between(comparer: typeof compare): Binder {
  return (what, [value, low, high]) =>
    allOf([comparer("ge", what, value, low), comparer("le", what, value, high)]);
}

// Membership in a set of constants, which is kept sorted and searched.

export interface SetOfValues {
  /** At least one. They are the call's data, in order. */
  readonly count: number;
  readonly least: Value;
  readonly greatest: Value;
  /** A value that is not found may be the one that is not known, so the answer is null. */
  readonly hasNull: boolean;
}

function search(
  { kernels, inputs: [from], detail: { count }, data, rows }: Invocation<{ readonly count: number }>,
  found: number,
  places: number,
): void {
  if (from.form === BYTES) kernels.findInSortedStrings(found, places, from.values, data, count, rows);
  else kernels.findInSorted(found, places, from.values, from.form, data, count, rows);
}

/** The input and the values of its set. A sum makes 0 of -0, which Spark's sets tell apart. */
function setInSpark(
  { inputs: [{ type }], detail: { count }, data }: Call & { readonly detail: { readonly count: number } },
  spark: Speller,
): string[] {
  const set = Buffer.from(data ?? []);
  const width = set.length / count;
  const offset = (index: number): number =>
    (count + 1) * OFFSET_BYTES + set.readUInt32LE(index * OFFSET_BYTES);
  const values = Array.from({ length: count }, (_, index) =>
    formOf(type) === BYTES
      ? set.subarray(offset(index), offset(index + 1))
      : valueIn(set.subarray(index * width, (index + 1) * width), type),
  );
  const all = [spark.inputs[0], ...values.map((value) => spark.constant(type, value))];
  return type.kind === "float" ? all.map((value) => `${value} + 0D`) : all;
}

const IS_IN = defineOperation<SetOfValues>({
  name: "isIn",
  spark: (call, spark) => {
    const [input, ...values] = setInSpark(call, spark);
    return isNested(call.inputs[0].type)
      ? undefined
      : `${input} IN (${values}${call.detail.hasNull ? ", NULL" : ""})`;
  },
  nulls: "adds",
  run(invocation) {
    const { kernels, to, detail, rows } = invocation;
    search(invocation, to.values, 0);
    if (detail.hasNull) kernels.copyBytes(to.validity, to.values, rows);
    return detail.hasNull;
  },
});

const PLACE_IN = defineOperation<{ readonly count: number }>({
  name: "placeIn",
  spark: (call, spark) => {
    const [input, ...values] = setInSpark(call, spark);
    return isNested(call.inputs[0].type)
      ? undefined
      : `nullif(array_position(array(${values}), ${input}), 0) - 1`;
  },
  nulls: "adds",
  run: (invocation) => search(invocation, invocation.to.validity, invocation.to.values),
});

const LISTED_VALUES = 8;

/** The order of the kernels, in which NaN is greatest. */
export function orderOfValues(a: Value, b: Value): number {
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  if (a === null || b === null || a === b) return 0;
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  return a < b ? -1 : 1;
}

/** Strings lie end to end after their offsets. There may be millions, so nothing is made for each. */
function setBytes(values: readonly Value[], form: Form): Uint8Array {
  const lengthOf = (value: Value): number => (value instanceof Uint8Array ? value.length : cellWidth(form));
  const start = form === BYTES ? (values.length + 1) * OFFSET_BYTES : 0;
  const set = Buffer.alloc(start + total(values, lengthOf));
  let next = start;
  for (const [index, value] of values.entries()) {
    writeValue(set, next, value, form);
    next += lengthOf(value);
    if (form === BYTES) set.writeUInt32LE(next - start, (index + 1) * OFFSET_BYTES);
  }
  return set;
}

function inSet(input: Expression, unsorted: readonly Value[], hasNull: boolean): Expression {
  const values = unsorted.toSorted(orderOfValues);
  const listed = values.slice(0, LISTED_VALUES).map((value) => describeValue(value, input.type));
  if (values.length > LISTED_VALUES) listed.push(`and ${values.length - LISTED_VALUES} more`);
  if (hasNull) listed.push("null");
  return callOf(IS_IN, BOOL, [input], {
    detail: { count: values.length, least: values[0], greatest: values[values.length - 1], hasNull },
    data: setBytes(values, formOf(input.type)),
    template: `($0 in (${inTemplate(listed.join(", "))}))`,
  });
}

/** Its place among these values, from 0, or null if it is none of them. They are in order, and none is null. */
export function placeAmong(input: Expression, values: readonly Value[]): Expression {
  if (values.length === 0) return constantOf(INT64, null);
  return callOf(PLACE_IN, INT64, [input], {
    detail: { count: values.length },
    data: setBytes(values, formOf(input.type)),
    template: `place($0 among ${values.length})`,
  });
}

/** Constants of the input's type are searched as a sorted set, and anything else is compared in turn. */
function isIn(
  what: string,
  input: Expression,
  members: readonly Expression[],
  comparer: typeof compare,
): Expression {
  // JSON is cast to the type of each member.
  if (isJson(input.type)) return anyOf(members.map((member) => comparer("eq", what, input, member)));
  const values: Value[] = [];
  const comparisons: Expression[] = [];
  let hasNull = false;
  /** One that no value of the input's type equals. It still makes a null of a null. */
  let unmatched: Expression | undefined;
  for (const given of members) {
    const member = given.kind === "constant" ? given : foldConstants(given);
    const value = constantAs(member, input.type)?.value;
    if (value === null) hasNull = true;
    else if (value !== undefined) values.push(value);
    else {
      const comparison = comparer("eq", what, input, member);
      const isExact =
        member.kind === "constant" &&
        input.type.kind !== "bool" &&
        input.type.kind !== "interval" &&
        (member.literal !== undefined || areOnOneScale(member.type, input.type));
      if (isExact && member.value !== null) unmatched = comparison;
      else comparisons.push(comparison);
    }
  }
  if (values.length > 0) return anyOf([inSet(input, values, hasNull), ...comparisons]);
  return anyOf([
    ...comparisons,
    ...(unmatched ? [unmatched] : []),
    ...(hasNull ? [constantOf(BOOL, null)] : []),
  ]);
}

export const COMPARISON_FUNCTIONS = [
  operator("eq", "Whether they are equal. NaN equals NaN, and a bool beside a number is 0 or 1."),
  operator("ne", "Whether they differ."),
  operator("lt", "Whether `a` comes first. Strings go by their bytes, and lists and structs part by part."),
  operator("le", "Whether `a` comes first, or they are equal."),
  operator("gt", "Whether `a` comes last. NaN is the greatest float."),
  operator("ge", "Whether `a` comes last, or they are equal."),
  {
    names: ["between"],
    syntax: "a BETWEEN low AND high",
    arity: [3, 3],
    doc: "`a >= low AND a <= high`.",
    bind: between(compareInSql),
  },
  // The builder compares no bool with a number.
  method("eq"),
  method("ne"),
  method("lt"),
  method("le"),
  method("gt"),
  method("ge"),
  {
    names: [],
    method: "between",
    arity: [3, 3],
    doc: "As BETWEEN.",
    bind: between(compare),
  },
  {
    names: ["in"],
    syntax: "a IN (b, c, \u2026)",
    arity: [1, Infinity],
    doc: "Whether `a` equals one of them. If it equals none and one is null, the answer is null.",
    bind: (what, [input, ...members]) => isIn(what, input, members, compareInSql),
  },
  {
    names: [],
    method: "isIn",
    arity: [1, Infinity],
    doc: "As IN.",
    bind: (what, [input, ...members]) => isIn(what, input, members, compare),
  },
] as const satisfies readonly ScalarFunction[];
