import type { Expression, Value } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { orderOfValues, placeIn } from "../../functions/scalar/is-in.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { withEqualBytes } from "../../functions/types/nested-types.ts";

/** Some labels, numbered from 0 without gaps. Equal ones have one number. */
export interface Places {
  /** That of a row's label, or null if it has none of them. */
  readonly ofRow: Expression;
  readonly ofLabels: readonly number[];
  readonly count: number;
}

export function nullsLast(a: Value, b: Value): number {
  return Number(a === null) - Number(b === null) || orderOfValues(a, b);
}

function placesOfValues(subject: Expression, values: readonly Value[]): Places {
  const sorted: Value[] = [];
  const ofLabels = values.map(() => 0);
  for (const [index, value] of [...values.entries()].sort(([, a], [, b]) => nullsLast(a, b))) {
    if (sorted.length === 0 || nullsLast(sorted[sorted.length - 1], value) !== 0) sorted.push(value);
    ofLabels[index] = sorted.length - 1;
  }
  const count = sorted.length;
  const found = placeIn(
    withEqualBytes(subject),
    sorted.filter((value) => value !== null),
  );
  const ofRow = sorted.includes(null)
    ? bindCall("when", [bindCall("isNull", [subject]), literalOf(count - 1), found])
    : found;
  return { ofRow, ofLabels, count };
}

/** The number of a pair of places, of which the second is below `count`. */
export function pairOf(first: Expression, second: Expression, count: number): Expression {
  return bindCall("add", [bindCall("mul", [first, literalOf(count)]), second]);
}

/** @param labels each has a value for every subject, of its type. A null matches a null. */
export function placesAmong(subjects: readonly Expression[], labels: readonly (readonly Value[])[]): Places {
  return subjects
    .map((subject, index) =>
      placesOfValues(
        subject,
        labels.map((label) => label[index]),
      ),
    )
    .reduce((first, { ofRow, ofLabels, count }) =>
      placesOfValues(
        pairOf(first.ofRow, ofRow, count),
        ofLabels.map((place, label) => BigInt(first.ofLabels[label] * count + place)),
      ),
    );
}
