import { MiB } from "../../memory/sizes.ts";
import { numberRowsOperator } from "../number-rows.ts";
import type { Operator } from "../operator.ts";
import type { Scan } from "../scan/source.ts";
import { selectOperator } from "../select.ts";
import type { SortColumn } from "./sort.ts";

/** A smaller input is read about as soon as a second scan is set up. */
const LEAST_BYTES = 16 * MiB;
/** Two passes must be expected to decode no more than this part of what one would. */
const MOST_DECODED = 0.8;

/** The part of an input that is read, if each of its parts is read up to the last of some scattered rows. */
function decodedPart(rowsPerPart: number): number {
  return 1 - (1 - Math.exp(-rowsPerPart)) / rowsPerPart;
}

/**
 * For a few wide rows of a file that can be read in parts: finds where they are from the keys alone, and
 * decodes the other columns only there. Gives an input that has the same first `count` rows in this order.
 */
export function readKeysFirst(
  input: Operator & Partial<Scan>,
  order: readonly SortColumn[],
  count: number,
  top: (input: Operator, order: readonly SortColumn[], count: number) => Operator,
): Operator {
  const { parts, estimatedBytes = 0 } = input;
  if (parts === undefined || estimatedBytes < LEAST_BYTES) return input;
  const columns = [...new Set(order.map(({ column }) => column))];
  const keys = parts.narrow(columns);
  const keysPart = (keys.estimatedBytes ?? Infinity) / estimatedBytes;
  if (keysPart + decodedPart(count / parts.count) > MOST_DECODED) return input;
  const byKeys = order.map((key) => ({ ...key, column: columns.indexOf(key.column) }));
  return parts.around(selectOperator(top(numberRowsOperator(keys), byKeys, count), [columns.length]));
}
