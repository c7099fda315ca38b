import { MAX_DECIMAL_PRECISION } from "../../../columns/types.ts";
import type { Constant, Expression } from "../../../functions/expression.ts";
import { constantOf, literalOf } from "../../../functions/types/constants.ts";
import { decimalOf, FLOAT64 } from "../../../functions/types/exact-types.ts";
import type { Syntax } from "../parser/tree.ts";

const SURE_FLOAT_DIGITS = 15;

/** As in DuckDB, digits are exact up to 38 of them, and an exponent makes a float. */
export function numberOf(text: string): Constant {
  const [, sign, whole, fraction] = /^(-?)0*(\d*)(?:\.(\d*))?$/.exec(text) ?? [];
  const digits = whole === undefined ? Infinity : whole.length + (fraction?.length ?? 0);
  if (digits > MAX_DECIMAL_PRECISION) return constantOf(FLOAT64, Number(text));
  if (fraction === undefined) return literalOf(BigInt(text));
  return constantOf(decimalOf(digits, fraction.length), BigInt(`${sign}0${whole}${fraction}`));
}

/** A string that is written as a BLOB. `\xNN` is a byte, and any other character its UTF-8. */
export function binaryOf(text: string): Constant {
  const bytes = Buffer.from(text)
    .toString("latin1")
    .replace(/\\x([\da-fA-F]{2})/g, (_, digits) => String.fromCharCode(Number.parseInt(digits, 16)));
  return literalOf(Buffer.from(bytes, "latin1"));
}

/** For the caller's function, which would get the decimal `1.5` as a string: a float, if that prints as the same number. */
export function asWritten(syntax: Syntax, value: Expression): Expression {
  if (syntax.kind !== "number" || value.kind !== "constant" || value.type.kind !== "decimal") return value;
  return value.type.precision <= SURE_FLOAT_DIGITS ? constantOf(FLOAT64, Number(syntax.text)) : value;
}
