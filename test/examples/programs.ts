import { sqlString, withDuckDb } from "../../bench/support.ts";
import type { Inputs } from "./inputs.ts";

/** One of the programs in examples/, and SQL that checks what it writes. */
export interface Program {
  readonly name: string;
  readonly output: string;
  argumentsFor(inputs: Inputs, output: string): string[];
  expected(inputs: Inputs): string;
  written(output: string): string;
}

const json = (path: string): string => `read_ndjson(${sqlString(path)})`;
const csv = (path: string, more = ""): string => `read_csv(${sqlString(path)}, all_varchar = true${more})`;
const fromEvents = ({ events }: Inputs, output: string): string[] => [events, output];
const fromAddresses = ({ addresses }: Inputs, output: string): string[] => [addresses, output];

export const PROGRAMS: readonly Program[] = [
  {
    name: "latest-per-id",
    output: "latest.ndjson",
    argumentsFor: fromEvents,
    expected: ({ events }) =>
      `FROM ${json(events)} QUALIFY row_number() OVER (PARTITION BY id ORDER BY "at" DESC, line) = 1`,
    written: (output) => `FROM ${json(output)}`,
  },
  {
    name: "top-three-per-user",
    output: "best.csv",
    argumentsFor: fromEvents,
    expected: ({ events }) => `SELECT "user".name, id, score::VARCHAR FROM ${json(events)}
      QUALIFY row_number() OVER (PARTITION BY "user".name ORDER BY score DESC, line) <= 3`,
    written: (output) => `FROM ${csv(output)}`,
  },
  {
    name: "cursor-to-http",
    output: "totals.ndjson",
    argumentsFor: ({ cursorRows }, output) => [output, String(cursorRows)],
    expected: ({
      cursorRows,
    }) => `SELECT 'account-' || id * 7919 % ${Math.ceil(cursorRows / 4)}, count(*), sum(id % 10000)
      FROM range(${cursorRows}) AS payments(id) GROUP BY 1`,
    written: (output) => `FROM ${json(output)}`,
  },
  {
    name: "sort-csv",
    output: "sorted.csv",
    argumentsFor: fromAddresses,
    expected: ({ addresses }) =>
      `SELECT *, row_number() OVER (ORDER BY zip, name, line::INTEGER) FROM ${csv(addresses)}`,
    written: (output) => `SELECT *, row_number() OVER () FROM ${csv(output)}`,
  },
  {
    name: "join-and-map",
    output: "visits.parquet",
    argumentsFor: fromEvents,
    expected: ({ events }) => `SELECT id, "user".country,
      MAP {'DE': 'EUR', 'FR': 'EUR', 'JP': 'JPY', 'US': 'USD'}["user".country], split_part(page.referrer, '/', 3)
      FROM ${json(events)}`,
    written: (output) => `FROM ${sqlString(output)}`,
  },
  {
    name: "visits-by-day",
    output: "visits.csv",
    argumentsFor: ({ log }, output) => [log, output, "Europe/Berlin"],
    expected: ({ log }) => `SELECT strftime(timezone('Europe/Berlin', moment), '%Y-%m-%d'),
        count(*) FILTER (earlier IS NULL OR epoch(moment) - epoch(earlier) > 1800), count(DISTINCT visitor), count(*)
      FROM (
        SELECT column0 AS visitor, strptime(column3 || column4, '[%d/%b/%Y:%H:%M:%S%z]') AS moment,
          lag(moment) OVER (PARTITION BY visitor ORDER BY moment) AS earlier
        FROM ${csv(log, ", delim = ' ', header = false")} WHERE column6 = '200'
      ) GROUP BY 1`,
    written: (output) => `SELECT day, visits::BIGINT, visitors::BIGINT, requests::BIGINT FROM ${csv(output)}`,
  },
  {
    name: "tag-report",
    output: "report.parquet",
    argumentsFor: fromEvents,
    expected: ({ events }) => `SELECT left("at"::VARCHAR, 10), "user".country, tag, count(*),
        count(DISTINCT split_part(page.referrer, '/', 3)), median(score), count(*) FILTER (score >= 900)
      FROM ${json(events)}, unnest(tags) AS tagged(tag) GROUP BY ALL`,
    written: (output) => `FROM ${sqlString(output)}`,
  },
  {
    name: "file-per-key",
    output: "by-state",
    argumentsFor: fromAddresses,
    expected: ({ addresses }) =>
      `SELECT * EXCLUDE (state), ['state=' || state, 'part-0.csv'] FROM ${csv(addresses)}`,
    written: (output) => `SELECT * EXCLUDE (filename), parse_path(filename)[-2:]
      FROM ${csv(`${output}/*/*`, ", filename = true, hive_partitioning = false")}`,
  },
  {
    name: "s3-to-s3",
    output: "zip-codes",
    argumentsFor: fromAddresses,
    expected: ({ addresses }) => `SELECT state, zip, count(*) FROM ${csv(addresses)} GROUP BY ALL`,
    written: (output) => `SELECT state, zip, addresses FROM ${sqlString(`${output}/*/*.parquet`)}`,
  },
];

/** The rows that DuckDB expects, and how many rows only one of it and the program has. */
export function checkOutput(
  program: Program,
  inputs: Inputs,
  output: string,
): Promise<{ rows: number; wrong: number }> {
  return withDuckDb(async (connection) => {
    const result = await connection.runAndReadAll(`
      WITH expected AS MATERIALIZED (${program.expected(inputs)}), written AS MATERIALIZED (${program.written(output)})
      SELECT (SELECT count(*) FROM expected), count(*)
      FROM ((FROM expected EXCEPT ALL FROM written) UNION ALL (FROM written EXCEPT ALL FROM expected))`);
    const [rows, wrong] = result.getRows()[0].map(Number);
    return { rows, wrong };
  });
}
