// Functions of strings. They count code points, and a null input gives a null unless their comment says otherwise.
import { I64 } from "../../kernels/layout/storage.ts";
import { castTo } from "../casts/cast.ts";
import type { Expression } from "../expression.ts";
import { foldConstants } from "../fold.ts";
import { callOf, wrongType } from "../operation.ts";
import { ITEM_COUNT } from "../operations/nested.ts";
import {
  BYTE_COUNT,
  CODE_POINT_COUNT,
  CONCAT,
  CONCAT_STRICT,
  REPLACE,
  SUBSTRING,
  TRIM,
} from "../operations/text.ts";
import { literalOf } from "../types/constants.ts";
import { FLOAT64, INT64, isNumber, STRING } from "../types/exact-types.ts";
import { formOf } from "../types/form.ts";
import { widen } from "../types/widen.ts";
import type { Binder } from "./binder.ts";
import { CASE_FUNCTIONS } from "./text-case.ts";
import { asText } from "./text-inputs.ts";
import { MATCH_FUNCTIONS } from "./text-match.ts";

/** Unicode's space separators. */
const SPACES =
  " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000";

/** Takes off any of the code points of a second input. By default those are spaces of any width, but not tabs or line ends. */
function trimBinder(name: string, left: boolean, right: boolean): Binder {
  return (what, [text, set]) =>
    callOf(TRIM, STRING, [asText(what, text), set ? asText(what, set) : literalOf(SPACES)], {
      detail: { left, right },
      template: set ? `${name}($0, $1)` : `${name}($0)`,
    });
}

/** An int64: the code points of a string, the bytes of a binary, the items of a list or the entries of a map. */
const length: Binder = (what, [input]) => {
  const { kind } = input.type;
  const particulars = { template: "length($0)" };
  if (kind === "binary") return callOf(BYTE_COUNT, INT64, [input], particulars);
  if (kind === "list" || kind === "map") return callOf(ITEM_COUNT, INT64, [input], particulars);
  if (kind === "string" || kind === "null")
    return callOf(CODE_POINT_COUNT, INT64, [asText(what, input)], particulars);
  throw wrongType(what, "a string, a binary, a list or a map", input);
};

/** As an int64, or as a float64 that the kernel checks. */
function asWholeNumber(what: string, given: Expression): Expression {
  const { type } = given;
  if (type.kind === "null" || (type.kind === "int" && formOf(type) === I64)) return widen(given, INT64);
  if (isNumber(type)) {
    const float = foldConstants(widen(given, FLOAT64));
    const value = float.kind === "constant" ? Number(float.value) : 0;
    if (Math.trunc(value) === value) return float;
  }
  throw wrongType(what, "whole numbers for its start and length", given);
}

/**
 * The first code point is at 1 and the last at -1; 0 is the place before the first. Without a length the part
 * goes on to the end, and with a negative one it is what lies before the start. Places outside the string count,
 * but give nothing. The numbers may be of any type, and one with a fraction is `INVALID_INPUT`.
 */
const substring: Binder = (what, [text, ...given]) => {
  const numbers = given.map((number) => asWholeNumber(what, number));
  const mayFail = numbers.some(({ kind, type }) => kind !== "constant" && type.kind === "float");
  return callOf(SUBSTRING, STRING, [asText(what, text), ...numbers], { mayFail });
};

/** Every occurrence, from the left and without overlap. An empty string occurs nowhere. */
const replace: Binder = (what, inputs) =>
  callOf(
    REPLACE,
    STRING,
    inputs.map((input) => asText(what, input)),
    {},
  );

/** Casts each input to a string and skips the nulls, so it is never null itself. */
const concat: Binder = (_, inputs) =>
  callOf(
    CONCAT,
    STRING,
    inputs.map((input) => castTo(input, STRING)),
    {},
  );

/** SQL's `||`: as `concat`, but null if any input is. Binaries alone make a binary. */
const concatStrict: Binder = (_, inputs) => {
  const types = inputs.map((input) => input.type).filter(({ kind }) => kind !== "null");
  const type = types.length > 0 && types.every(({ kind }) => kind === "binary") ? types[0] : STRING;
  const template = `(${inputs.map((_, index) => `$${index}`).join(" || ")})`;
  return callOf(
    CONCAT_STRICT,
    type,
    inputs.map((input) => castTo(input, type)),
    { template },
  );
};

export const TEXT_FUNCTIONS = {
  ...MATCH_FUNCTIONS,
  ...CASE_FUNCTIONS,
  trim: trimBinder("trim", true, true),
  ltrim: trimBinder("ltrim", true, false),
  rtrim: trimBinder("rtrim", false, true),
  length,
  substring,
  replace,
  concat,
  concatStrict,
} satisfies Record<string, Binder>;
