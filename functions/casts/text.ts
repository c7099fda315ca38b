import { UUID_BYTES } from "../../columns/arrow-layout.ts";
import { nodesOf } from "../../columns/type-tree.ts";
import { type DataType, isNested } from "../../columns/types.ts";
import { powersOfTen } from "../../formats/text-write/powers-of-ten.ts";
import type { Expression } from "../expression.ts";
import { callOf } from "../operation.ts";
import { CHECK_BYTES } from "../operations/casts.ts";
import { PARSE, PARSE_UUID, PRINT, PRINT_BY_TREE } from "../operations/casts-text.ts";
import { boundsData, isExactNumber, isNumber, STRING } from "../types/exact-types.ts";
import { widen } from "../types/widen.ts";

function needsTree(type: DataType): boolean {
  return isNested(type) || type.kind === "interval" || type.kind === "wideDecimal";
}

/**
 * Every value has a text. A float has the shortest that reads back the same, as in a CSV file. A timestamp is
 * as in "2026-03-04 05:06:07.5", with "+00" if it has a zone. A nested value is JSON. Binary must be UTF-8.
 */
function toText(input: Expression): Expression {
  const { type } = input;
  if (type.kind === "binary") return callOf(CHECK_BYTES, STRING, [input], { detail: {}, mayFail: true });
  const hasFloats = nodesOf({ name: "", type }).some((node) => node.type.kind === "float");
  const particulars = { detail: type, data: hasFloats ? powersOfTen() : undefined, template: "$0" };
  return callOf(needsTree(type) ? PRINT_BY_TREE : PRINT, STRING, [input], particulars);
}

/**
 * Spaces around the text do not count. A number may have a sign, an exponent and underscores between digits,
 * and is rounded to its type; an integer may also be "0x1F" or "0b101", and a float "NaN" or "inf". A bool is
 * true, t, yes, y or 1, or their opposites. Dates and times are spelt as in a CSV file. An offset moves a
 * timestamp to UTC, and a date is the one that is written. A duration is as in "-100:30:00.25".
 */
function fromText(input: Expression, type: DataType): Expression | undefined {
  if (type.kind === "uuid") return callOf(PARSE_UUID, type, [input], { mayFail: true });
  if (needsTree(type) || type.kind === "null") return undefined;
  const data = isExactNumber(type) ? boundsData(type) : undefined;
  return callOf(PARSE, type, [input], { detail: type, data, mayFail: true });
}

/** To and from strings and bytes. A string's bytes are its UTF-8, and a UUID's are 16. */
export function castText(input: Expression, type: DataType): Expression | undefined {
  const from = input.type;
  if (type.kind === "string") return toText(input);
  if (type.kind === "binary")
    return from.kind === "string" || from.kind === "uuid" ? widen(input, type) : undefined;
  if (from.kind === "binary" && type.kind === "uuid")
    return callOf(CHECK_BYTES, type, [input], { detail: { length: UUID_BYTES }, mayFail: true });
  if (from.kind === "wideDecimal" && isNumber(type)) return fromText(toText(input), type);
  return from.kind === "string" ? fromText(input, type) : undefined;
}
