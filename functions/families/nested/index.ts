// The functions of lists, structs and maps. Most are made of lambdas and a few kernels, which sort by merging and
// match by hashing.

export { castNested } from "./casts.ts";
export { each } from "./lambdas.ts";
export { accumulatorType, concatenated, concatenatedStrictly, quantified, unifyLists } from "./lists.ts";
export { joined, repeated } from "./operations.ts";
export { checkedMapOf, contains, entriesOf, valueFor } from "./records.ts";

import type { ScalarFunction } from "../../operation.ts";
import { AGGREGATE_FUNCTIONS } from "./aggregates.ts";
import { LIST_FUNCTIONS } from "./lists.ts";
import { RECORD_FUNCTIONS } from "./records.ts";

export const FUNCTIONS: readonly ScalarFunction[] = [
  ...LIST_FUNCTIONS,
  ...AGGREGATE_FUNCTIONS,
  ...RECORD_FUNCTIONS,
];
