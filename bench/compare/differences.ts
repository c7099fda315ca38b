/** A row's values in column order. */
export type Values = unknown[];
export type Rows = AsyncIterable<Values>;

/** Averages may round differently when their terms are added in another order. */
const FLOAT_TOLERANCE = 1e-12;

/** The first difference between two results whose order matters, if there is one. */
export async function differenceInOrder(actual: Rows, expected: Rows): Promise<string | undefined> {
  const expectedRows = expected[Symbol.asyncIterator]();
  let position = 0;
  for await (const row of actual) {
    position++;
    const wanted = await expectedRows.next();
    if (wanted.done) return `row ${position}, ${show(row)}, is one too many`;
    if (!sameRow(row, wanted.value)) return `row ${position} is ${show(row)}, not ${show(wanted.value)}`;
  }
  return (await expectedRows.next()).done ? undefined : `rows are missing after the first ${position}`;
}

/** The first difference between two sets of groups, in any order, whose first columns are their key. */
export async function differenceInGroups(
  actual: Rows,
  expected: Rows,
  keyCount: number,
): Promise<string | undefined> {
  const keyOf = (row: Values): string => show(row.slice(0, keyCount).map(exactText));
  const unseen = new Map<string, Values>();
  for await (const row of expected) unseen.set(keyOf(row), row);
  for await (const row of actual) {
    const key = keyOf(row);
    const wanted = unseen.get(key);
    if (!wanted) return `group ${key} is repeated, or is not in the data`;
    if (!sameRow(row, wanted)) return `group ${key} is ${show(row)}, not ${show(wanted)}`;
    unseen.delete(key);
  }
  const [firstMissing] = unseen.keys();
  return unseen.size === 0 ? undefined : `${unseen.size} groups are missing, among them ${firstMissing}`;
}

/**
 * The first difference from any result that an ORDER BY with ties and a LIMIT allow.
 *
 * @param rising all the rows without that limit, with ties in the order of their values
 * @param falling the same with ties in the opposite order. A run of ties ends where both have had the same rows.
 */
export function differenceWithTies(
  actual: Values[],
  rising: Values[],
  falling: Values[],
  limit: number,
): string | undefined {
  const count = Math.min(rising.length, limit);
  if (actual.length !== count) return `it has ${actual.length} rows, not ${count}`;
  const surplus = new Map<string, number>();
  function tally(row: Values, change: number): void {
    const sum = (surplus.get(show(row)) ?? 0) + change;
    if (sum === 0) surplus.delete(show(row));
    else surplus.set(show(row), sum);
  }
  for (let start = 0, end = 0; start < count; start = end) {
    do {
      if (end === rising.length) throw new Error("The two references have different rows.");
      tally(rising[end], 1);
      tally(falling[end++], -1);
    } while (surplus.size > 0);
    const tied = rising.slice(start, end);
    for (const [offset, row] of actual.slice(start, end).entries()) {
      const place = tied.findIndex((wanted) => sameRow(row, wanted));
      const others = tied.length > 1 ? " or one that ties with it" : "";
      if (place < 0) return `row ${start + offset + 1} is ${show(row)}, not ${show(tied[0])}${others}`;
      tied.splice(place, 1);
    }
  }
  return undefined;
}

function sameRow(actual: Values, expected: Values): boolean {
  return (
    actual.length === expected.length && actual.every((value, index) => sameValue(value, expected[index]))
  );
}

function sameValue(actual: unknown, expected: unknown): boolean {
  if (actual === expected) return true;
  if (typeof actual !== "number" || typeof expected !== "number") {
    return exactText(actual) === exactText(expected);
  }
  if (Number.isInteger(actual) && Number.isInteger(expected)) return false;
  return Math.abs(actual - expected) <= FLOAT_TOLERANCE * Math.abs(expected);
}

/** One engine may give a wide integer as a number where the other gives its digits. */
function exactText(value: unknown): unknown {
  return typeof value === "number" ? String(value) : value;
}

function show(values: Values): string {
  return JSON.stringify(values);
}
