import type { DuckDBConnection } from "@duckdb/node-api";
import { type Grouping, outputColumns, type Sort } from "../queries/query.ts";
import { sqlString, withDuckDb } from "../support/duckdb.ts";
import { withTemporaryFolder } from "../support/temporary-folder.ts";
import type { ScaleQuery, Tables } from "./trial.ts";

/** Two queries that must give the same rows in any order. They may read `lineitem`, `orders` and `result`. */
interface Claim {
  about: string;
  actual: string;
  expected: string;
}

/** The sorts' keys ascend and are unique, so the right rows in rising order are the one right result. */
function sortClaims(sort: Sort): Claim[] {
  const keys = `row(${sort.keys.map(({ column }) => column)})`;
  const neighbours = `select ${keys} as own, lag(${keys}) over () as before from result`;
  return [
    { about: "rows", actual: "from result", expected: `select ${outputColumns(sort)} from lineitem` },
    {
      about: "rows out of order",
      actual: `select 1 from (${neighbours}) where own < before`,
      expected: "select 1 limit 0",
    },
  ];
}

/** A group of one row has that row's values. Of the few others, `anyValue` leaves only the keys certain. */
function groupingClaims(grouping: Grouping): Claim[] {
  const { keys } = grouping;
  const tied = `select ${keys} from lineitem group by all having count(*) > 1`;
  const untied = (table: string): string =>
    `select ${outputColumns(grouping)} from ${table} anti join (${tied}) using (${keys})`;
  const actual = `select ${keys} from result semi join (${tied}) using (${keys})`;
  return [
    { about: "groups of one row", actual: untied("result"), expected: untied("lineitem") },
    { about: "groups of several rows", actual, expected: tied },
  ];
}

function claimsOf(query: ScaleQuery): Claim[] {
  if (query.kind === "sort") return sortClaims(query);
  if (query.kind === "grouping") return groupingClaims(query);
  const expected =
    "select * exclude (l_comment, o_comment) from lineitem join orders on l_orderkey = o_orderkey";
  return [{ about: "rows", actual: "from result", expected }];
}

async function fingerprint(connection: DuckDBConnection, sql: string): Promise<string> {
  const reader = await connection.runAndReadAll(`select count(*), sum(hash(given)) from (${sql}) given`);
  const [[count, checksum]] = reader.getRows();
  return `${count} with the checksum ${checksum ?? 0}`;
}

/** What DuckDB finds wrong with a result in a Parquet file. It sorts nothing, so that it is quick at any scale. */
export function faultsIn(result: string, query: ScaleQuery, tables: Tables): Promise<string[]> {
  async function check(connection: DuckDBConnection): Promise<string[]> {
    for (const [name, path] of Object.entries({ ...tables, result }))
      await connection.run(`create view ${name} as from ${sqlString(path)}`);
    const faults: string[] = [];
    for (const claim of claimsOf(query)) {
      const actual = await fingerprint(connection, claim.actual);
      const expected = await fingerprint(connection, claim.expected);
      if (actual !== expected) faults.push(`${claim.about}: ${actual}, not ${expected}`);
    }
    return faults;
  }
  return withTemporaryFolder((folder) => withDuckDb(check, { temp_directory: folder }));
}
