import { join } from "node:path";
import { sqlString, withDuckDb } from "../../bench/support.ts";

export interface Inputs {
  /** NDJSON with nested fields. */
  readonly events: string;
  readonly addresses: string;
  /** In the common format of web servers. */
  readonly log: string;
  readonly cursorRows: number;
}

/** At scale 1, each file is about 300 MB. */
const FULL_SIZE = { events: 1_150_000, addresses: 4_200_000, log: 3_500_000, cursorRows: 2_000_000 };

/** A number below `count` that row `i` always draws for this purpose. */
function draw(purpose: string, count: number): string {
  return `(hash(i || '${purpose}') % ${count})::INTEGER`;
}

/** Ids and users repeat, and so do times and scores: `line` tells which of two comes first. */
function eventsSql(rows: number): string {
  return `
    SELECT i AS line, 'event-' || ${draw("id", Math.ceil(rows / 2))} AS id,
      strftime(TIMESTAMP '2026-01-01' + to_seconds(${draw("at", 10_000_000)}), '%Y-%m-%dT%H:%M:%SZ') AS "at",
      ${draw("score", 1000)} AS score,
      {name: 'user-' || person, country: ['DE', 'FR', 'JP', 'US', 'BR'][1 + person % 5]} AS "user",
      {
        url: 'https://shop.example/products/' || md5(i::VARCHAR),
        referrer: CASE WHEN i % 7 > 0 THEN 'https://site-' || ${draw("site", 500)} || '.example/post/' || i END
      } AS page,
      ['new', 'mobile', 'été'][1:${draw("tags", 4)}] AS tags
    FROM (SELECT i, ${draw("user", Math.ceil(rows / 10))} AS person FROM range(${rows}) AS lines(i))`;
}

/** No zip code in the first half begins with a zero, so a sample takes them all for numbers. */
function addressesSql(rows: number): string {
  return `
    SELECT i AS line, 'Resident ' || ${draw("name", rows)} AS name,
      ${draw("number", 9000)} || ' Main Street, Apt "' || ${draw("flat", 90)} || '"' AS street,
      'Town ' || zip // 20 AS city, chr(65 + zip // 2000 % 26) || chr(65 + zip // 52000) AS state,
      printf('%05d', zip) AS zip
    FROM (
      SELECT i, if(i < ${rows} / 2, 10000 + ${draw("zip", 90_000)}, ${draw("zip", 100_000)}) AS zip
      FROM range(${rows}) AS lines(i)
    )`;
}

/** Two years of requests, five from a visitor at a time, whose pauses are either side of half an hour. */
function logSql(rows: number): string {
  const start = `hash(i // 5) % 63000000`;
  return `
    SELECT printf('10.0.%d.%d - - [%s +0000] "GET /page/%d HTTP/1.1" %d %d', visitor // 256, visitor % 256,
      strftime(TIMESTAMP '2025-01-01' + to_seconds(${start} + i % 5 * 1500 + ${draw("pause", 900)}), '%d/%b/%Y:%H:%M:%S'),
      ${draw("page", 5000)}, if(i % 11 = 0, 404, 200), ${draw("bytes", 90_000)})
    FROM (SELECT i, i // 5 % ${Math.ceil(rows / 60)} AS visitor FROM range(${rows}) AS lines(i))`;
}

async function fileOf(path: string, sql: string, options = ""): Promise<string> {
  await withDuckDb((connection) => connection.run(`COPY (${sql}) TO ${sqlString(path)} ${options}`));
  return path;
}

export async function exampleInputs(folder: string, scale: number): Promise<Inputs> {
  const scaled = (rows: number): number => Math.ceil(rows * scale);
  return {
    events: await fileOf(join(folder, `events-x${scale}.ndjson`), eventsSql(scaled(FULL_SIZE.events))),
    addresses: await fileOf(
      join(folder, `addresses-x${scale}.csv`),
      addressesSql(scaled(FULL_SIZE.addresses)),
    ),
    log: await fileOf(
      join(folder, `access-x${scale}.log`),
      logSql(scaled(FULL_SIZE.log)),
      "(FORMAT csv, HEADER false, QUOTE '')",
    ),
    cursorRows: scaled(FULL_SIZE.cursorRows),
  };
}
