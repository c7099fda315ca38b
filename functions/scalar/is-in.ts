import { BYTES } from "../../kernels/layout/storage.ts";
import { anyOf } from "../conjuncts.ts";
import { describeValue, inTemplate } from "../describe.ts";
import { valueBytes } from "../evaluate/values.ts";
import type { Expression, Value } from "../expression.ts";
import { foldConstants } from "../fold.ts";
import { callOf } from "../operation.ts";
import { IS_IN } from "../operations/comparisons.ts";
import { areOnOneScale, constantAs, constantOf } from "../types/constants.ts";
import { BOOL } from "../types/exact-types.ts";
import { type Form, formOf } from "../types/form.ts";
import type { Binder } from "./binder.ts";
import { compare } from "./comparisons.ts";

const LISTED_VALUES = 8;

/** The order of the kernels, in which NaN is greatest. */
function orderOf(a: Value, b: Value): number {
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  if (a === null || b === null || a === b) return 0;
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  return a < b ? -1 : 1;
}

/** Strings lie end to end after their offsets. */
function setBytes(values: readonly Value[], form: Form): Uint8Array {
  const parts = values.map((value) => valueBytes(value, form));
  if (form !== BYTES) return Buffer.concat(parts);
  const offsets = new Uint32Array(values.length + 1);
  for (const [index, { length }] of parts.entries()) offsets[index + 1] = offsets[index] + length;
  return Buffer.concat([new Uint8Array(offsets.buffer), ...parts]);
}

function inSet(input: Expression, unsorted: readonly Value[], hasNull: boolean): Expression {
  const values = unsorted.toSorted(orderOf);
  const listed = values.slice(0, LISTED_VALUES).map((value) => describeValue(value, input.type));
  if (values.length > LISTED_VALUES) listed.push(`and ${values.length - LISTED_VALUES} more`);
  if (hasNull) listed.push("null");
  return callOf(IS_IN, BOOL, [input], {
    detail: { count: values.length, least: values[0], greatest: values[values.length - 1], hasNull },
    data: setBytes(values, formOf(input.type)),
    template: `($0 in (${inTemplate(listed.join(", "))}))`,
  });
}

/** Constants of the input's type are searched as a sorted set, and anything else is compared in turn. */
export const isIn: Binder = (what, [input, ...members]) => {
  const values: Value[] = [];
  const comparisons: Expression[] = [];
  let hasNull = false;
  /** One that no value of the input's type equals. It still makes a null of a null. */
  let stranger: Expression | undefined;
  for (const member of members.map(foldConstants)) {
    const value = constantAs(member, input.type)?.value;
    if (value === null) hasNull = true;
    else if (value !== undefined) values.push(value);
    else {
      const comparison = compare("eq", what, input, member);
      const isExact =
        member.kind === "constant" &&
        (member.literal !== undefined || areOnOneScale(member.type, input.type));
      if (isExact && member.value !== null) stranger = comparison;
      else comparisons.push(comparison);
    }
  }
  if (values.length > 0) return anyOf([inSet(input, values, hasNull), ...comparisons]);
  return anyOf([
    ...comparisons,
    ...(stranger ? [stranger] : []),
    ...(hasNull ? [constantOf(BOOL, null)] : []),
  ]);
};
