import { total } from "../../memory/sizes.ts";

// Measured: the growth that a query needs for one long value, in multiples of that value.

/** A scan holds a value's text or page, perhaps in a block of twice its size, and its batch. */
const TO_READ = 3;
/** Besides. Those that spill hold a value in their workspace, in the windows of a merge, and in their output. */
const TO_PASS_ON: Readonly<Record<string, number | undefined>> = {
  Compute: 1,
  Write: 3,
  Sort: 4.5,
  Filter: 1,
  Head: 4.5,
  Aggregate: 4.5,
  Join: 4.5,
};
/** Only so many of a long plan's operators are at work at once. */
const MOST_COPIES = 14;

export function copiesOfAValue(steps: readonly { readonly name: string }[]): number {
  return Math.min(TO_READ + total(steps, ({ name }) => TO_PASS_ON[name] ?? 0), MOST_COPIES);
}
