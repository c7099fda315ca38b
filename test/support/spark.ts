import { isDeepStrictEqual } from "node:util";
import { Engine } from "spillway";
import { afterAll } from "vitest";
import { SparkEngine } from "../../src/spark/index.ts";

/** Floats are added in another order there. */
const TOLERANCE = 1e-9;

/** The embedded engine and one on the server that SPARK_URL names. They close with the test file. */
export function bothEngines() {
  const engines = {
    local: new Engine({ memoryLimit: "200MiB", threads: 0 }),
    spark: new SparkEngine(process.env.SPARK_URL),
  };
  afterAll(() => Promise.all(Object.values(engines).map((engine) => engine.close())));
  return engines;
}

function isClose(a, b) {
  if (isDeepStrictEqual(a, b)) return true;
  if (typeof a === "number" && typeof b === "number")
    return a !== b && Math.abs(a - b) <= TOLERANCE * Math.min(Math.abs(a), Math.abs(b));
  const isPlain = (value) => Array.isArray(value) || value?.constructor === Object;
  return (
    isPlain(a) &&
    isPlain(b) &&
    isDeepStrictEqual(Object.keys(a), Object.keys(b)) &&
    Object.keys(a).every((key) => isClose(a[key], b[key]))
  );
}

function keyOf(row) {
  const plain = (_, value) =>
    typeof value === "bigint"
      ? String(value)
      : typeof value === "number"
        ? value.toPrecision(6)
        : value instanceof Map
          ? [...value]
          : value;
  return JSON.stringify(row, plain);
}

async function outcomeOf(query) {
  try {
    return { rows: await query.toArray({ int64: "bigint" }), schema: await query.schema() };
  } catch (error) {
    return { error };
  }
}

/**
 * Runs what `build` makes of each engine. Gives "same", "refused: …" or "differs: …". Errors are the same if their codes are.
 */
export async function verdictOn({ local, spark }, build, { isOrdered = true } = {}) {
  const [ours, theirs] = await Promise.all([local, spark].map((engine) => outcomeOf(build(engine))));
  if (theirs.error?.code === "INVALID_QUERY" && theirs.error.message.includes("Spark cannot match"))
    return `refused: ${theirs.error.message}`;
  if (ours.error || theirs.error)
    return ours.error?.code && ours.error.code === theirs.error?.code
      ? "same"
      : `differs: ${ours.error ?? "rows"} here, and ${theirs.error ?? "rows"} on Spark`;
  if (!isDeepStrictEqual(ours.schema, theirs.schema))
    return `differs: ${keyOf(ours.schema)} here, and ${keyOf(theirs.schema)} on Spark`;
  if (ours.rows.length !== theirs.rows.length)
    return `differs: ${ours.rows.length} rows here, and ${theirs.rows.length} on Spark`;
  const [a, b] = [ours, theirs].map(({ rows }) =>
    isOrdered
      ? rows
      : rows
          .map((row) => [keyOf(row), row])
          .sort(([x], [y]) => Number(x > y) - Number(x < y))
          .map(([, row]) => row),
  );
  const at = a.findIndex((row, place) => !isClose(row, b[place]));
  return at < 0
    ? "same"
    : `differs: row ${at} is ${JSON.stringify(a[at], (_, value) => (typeof value === "bigint" ? String(value) : value))} here, and ${keyOf(b[at])} on Spark`;
}
