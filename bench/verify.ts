import { readFileSync } from "node:fs";
import { join } from "node:path";
import { deserialize } from "node:v8";
import type { DuckDBConnection } from "@duckdb/node-api";
import type { Step, Trial } from "./case.ts";
import { sqlString, withDuckDb } from "./support.ts";

/** A row's values in column order. */
export type Values = unknown[];

/** Averages may round differently when their terms are added in another order. */
const FLOAT_TOLERANCE = 1e-12;

/** Where a trial leaves the answer of the step in this place. */
export function answerPath(folder: string, { compare }: Step, place: number): string {
  return join(folder, `answer-${place}.${compare === "values" ? "rows" : "parquet"}`);
}

export async function createViews(
  connection: DuckDBConnection,
  files: Record<string, string>,
): Promise<void> {
  for (const [table, file] of Object.entries(files))
    await connection.run(`CREATE OR REPLACE VIEW ${table} AS FROM ${sqlString(file)}`);
}

/** How the answers that a trial left differ from those of DuckDB without a limit, if they do. */
export function differenceIn(
  steps: Step[],
  { files, folder }: Pick<Trial, "files" | "folder">,
): Promise<string | undefined> {
  return withDuckDb(async (connection) => {
    await connection.run(`SET temp_directory = ${sqlString(folder)}`);
    await createViews(connection, files);
    for (const [place, step] of steps.entries()) {
      const compare = step.compare === "values" ? differenceInValues : differenceInChecksum;
      const difference = await compare(connection, step, answerPath(folder, step, place));
      if (difference) return steps.length > 1 ? `in query ${place + 1}, ${difference}` : difference;
    }
    return undefined;
  });
}

async function differenceInChecksum(
  connection: DuckDBConnection,
  { sql, exactSql = sql, compare, compared = "*", wrongRowsSql }: Step,
  path: string,
): Promise<string | undefined> {
  const rowsOf = async (select: string): Promise<Values[]> =>
    (await connection.runAndReadAll(select)).getRows();
  await createViews(connection, { answer: path });
  const place = compare === "ordered" ? "row_number() over ()" : "0";
  const side = (name: number, rows: string): string =>
    `select ${name} as side, ${place}, ${compared} from (${rows})`;
  // The union gives both sides the same types.
  const both = `(${side(0, "from answer")}) union all (${side(1, exactSql)})`;
  const sums = await rowsOf(
    `select side, count(*), sum(hash(row(*columns(* exclude side)))) from (${both}) group by side`,
  );
  const [actual, expected] = [0, 1].map((name) => {
    const [, count, checksum] = sums.find(([side]) => side === name) ?? [name, 0, 0];
    return `${count} rows with the checksum ${checksum}`;
  });
  if (actual !== expected) return `it has ${actual}, not ${expected}`;
  const [[wrong]] = wrongRowsSql ? await rowsOf(`select count(*) from (${wrongRowsSql})`) : [[0]];
  return Number(wrong) > 0 ? `${wrong} of its rows are wrong` : undefined;
}

/** Many queries leave ties in their ORDER BY, and cut through those with a LIMIT. So DuckDB gives every row, twice. */
async function differenceInValues(
  connection: DuckDBConnection,
  { sql, exactSql = sql }: Step,
  path: string,
): Promise<string | undefined> {
  // With one thread, its floats are the same in both runs.
  await connection.run("SET threads = 1");
  const columns = (await connection.runAndReadAll(`DESCRIBE ${exactSql}`)).getRows().map(String);
  const { limit, texts } = withTiesBroken(exactSql, columns);
  // As JSON, decimals and dates are exact text, which is how Spillway gives them.
  const rising = (await connection.runAndReadAll(texts[0])).getRowsJson();
  const falling = (await connection.runAndReadAll(texts[1])).getRowsJson();
  return differenceWithTies(deserialize(readFileSync(path)), rising, falling, limit);
}

const LAST_LIMIT = /\blimit\s+(\d+)\s*$/i;

function hasOwnOrder(sql: string): boolean {
  const shallower = sql.replaceAll(/'[^']*'|"[^"]*"|--.*/g, "").replaceAll(/\([^()]*\)/g, "");
  return shallower === sql ? /\border\s+by\b/i.test(sql) : hasOwnOrder(shallower);
}

/** The query's LIMIT, and its text without that, with its ties broken in the rising and in the falling order of its columns. */
export function withTiesBroken(sql: string, columns: readonly string[]): { limit: number; texts: string[] } {
  const whole = `${sql.replace(LAST_LIMIT, "")}\n${hasOwnOrder(sql) ? "," : "ORDER BY"}`;
  return {
    limit: Number(LAST_LIMIT.exec(sql)?.[1] ?? Infinity),
    texts: ["ASC NULLS LAST", "DESC NULLS FIRST"].map(
      (direction) => `${whole} ${columns.map((_, place) => `${place + 1} ${direction}`)}`,
    ),
  };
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
