import { MAX_DECIMAL_PRECISION } from "../../../columns/types.ts";
import type { Constant } from "../../../functions/expression.ts";
import { constantOf, literalOf } from "../../../functions/types/constants.ts";
import { decimalOf, FLOAT64 } from "../../../functions/types/exact-types.ts";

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
