// The builder's sort keys.

import { keyNode } from "./builder/arguments.ts";
import { SortKey } from "./builder/parts.ts";
import { checkChoice, checkOptions } from "./options/check.ts";
import type { KeyNames, KeyOperand } from "./typing/needs.ts";

export interface SortKeyOptions {
  /** By default `"last"`, in either direction. */
  readonly nulls?: "first" | "last";
}

function sortKey(direction: "asc" | "desc", key: unknown, options: SortKeyOptions): SortKey<never> {
  const expression = keyNode("A sort key", key);
  checkOptions(`${direction}()`, options, ["nulls"]);
  checkChoice("nulls", options.nulls, ["first", "last"]);
  return new SortKey({ expression, descending: direction === "desc", nullsFirst: options.nulls === "first" });
}

/**
 * Sorts by a column or an expression, least first.
 *
 * @example
 * orders.sort(asc("shipDate", { nulls: "first" }));
 */
export function asc<By extends KeyOperand>(key: By, options: SortKeyOptions = {}): SortKey<KeyNames<By>> {
  return sortKey("asc", key, options);
}

/**
 * Sorts by a column or an expression, greatest first.
 *
 * @example
 * orders.sort(desc(col("price").mul(col("quantity"))), "id");
 */
export function desc<By extends KeyOperand>(key: By, options: SortKeyOptions = {}): SortKey<KeyNames<By>> {
  return sortKey("desc", key, options);
}
