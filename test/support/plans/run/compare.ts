import { inspect } from "node:util";

const ROUNDING = 1e-9;

const show = (value) =>
  inspect(value, { breakLength: Infinity, depth: 4, maxArrayLength: 30, maxStringLength: 120 });
const isNested = (value) => typeof value === "object" && value !== null;

/** -0 is the same as 0, since either may stand for both. */
function isSame(a, b) {
  if (a === b || Object.is(a, b)) return true;
  if (!isNested(a) || !isNested(b)) return false;
  const [ours, theirs] = [Object.values(a), Object.values(b)];
  return ours.length === theirs.length && ours.every((part, at) => isSame(part, theirs[at]));
}

function hashOf(value, hash) {
  if (isNested(value)) return Object.values(value).reduce((sum, part) => hashOf(part, sum), hash);
  if (typeof value !== "string") return Math.imul(hash ^ value ^ (value * 4096), 0x01000193) + 1;
  let mixed = hash;
  for (let at = Math.max(0, value.length - 24); at < value.length; at++)
    mixed = Math.imul(mixed ^ value.charCodeAt(at), 0x01000193);
  return mixed;
}

function isAllowed(actual, expected, loose) {
  if (!loose) return isSame(actual, expected);
  if (loose === "choice") return (expected.choices ?? [null]).some((choice) => isSame(actual, choice));
  const { value, margin } = expected;
  if (isSame(actual, value)) return true;
  return (
    actual !== null &&
    Number.isFinite(value) &&
    Math.abs(Number(actual) - value) <= ROUNDING * Math.abs(value) + margin
  );
}

function differenceInOrder(actual, expected, agree) {
  const at = (actual.length > expected.length ? actual : expected).findIndex(
    (_row, index) => !(actual[index] && expected[index] && agree(actual[index], expected[index])),
  );
  return at < 0 ? undefined : `row ${at} is\n  ${show(actual[at])}, not\n  ${show(expected[at])}`;
}

function differenceInAnyOrder(actual, expected, agree, keyOf) {
  const unmatched = new Map();
  for (const row of expected) {
    const key = keyOf(row);
    if (!unmatched.get(key)?.push(row)) unmatched.set(key, [row]);
  }
  const extra = actual.filter((row) => {
    const candidates = unmatched.get(keyOf(row)) ?? [];
    const at = candidates.findLastIndex((wanted) => agree(row, wanted));
    if (at >= 0) candidates.splice(at, 1);
    return at < 0;
  });
  if (extra.length === 0 && actual.length === expected.length) return undefined;
  const missing = [...unmatched.values()].flat();
  const first = (rows) => (rows.length > 0 ? `, such as ${show(rows[0])}` : "");
  return `\n  ${extra.length} are extra${first(extra)}\n  ${missing.length} are missing${first(missing)}`;
}

/** The first difference between two results of this shape, if there is one. */
export function differenceBetween(actual, expected, { columns, ordered }, other = "DuckDB") {
  const agree = (row, wanted) => columns.every(({ loose }, at) => isAllowed(row[at], wanted[at], loose));
  const keyOf = (row) =>
    row.reduce((hash, value, at) => (columns[at].loose ? hash : hashOf(value, hash)), 0) >> 2;
  const difference = (ordered ? differenceInOrder : differenceInAnyOrder)(actual, expected, agree, keyOf);
  return difference && `Of ${actual.length} rows, where ${other} has ${expected.length}, ${difference}`;
}
