import { fork } from "node:child_process";
import { once } from "node:events";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { Engine } from "spillway";
import { tableFile } from "./data/table-file.ts";
import { findTable } from "./data/tables.ts";
import { describeMachine } from "./report/setting.ts";
import { median } from "./report/statistics.ts";
import { Verdicts } from "./report/verdicts.ts";
import { positiveInteger, positiveNumber, runCommand } from "./support/command.ts";
import { sqlString, withDuckDb } from "./support/duckdb.ts";
import { markdownTable } from "./support/markdown.ts";
import { formatMib, formatSeconds, parseBytes } from "./support/units.ts";
import { TPCH_QUERIES } from "./tpch/queries.ts";

const USAGE = `Usage: node build/bench/remote.js [--scale 1] [--limit 200MiB] [--delay 30] [--runs 5]

Runs TPC-H Q1 and Q6 on a local file, and on the same file from a web server on loopback that waits --delay milliseconds before
each answer. Each run has a footer to fetch and parse, and both ways take turns in one warm process.`;

const TARGETS = { timesLocal: 1.5, moreMs: 300, timesChunks: 1.2 };
const HEADER = ["query", "local", "remote", "target", "requests", "fetched", "over its chunks", "target"];

/** What the chunks of the columns that a query names take in the file. */
async function chunkBytes(file: string, sql: string): Promise<number> {
  return withDuckDb(async (connection) => {
    const chunks = `parquet_metadata(${sqlString(file)}) WHERE contains(${sqlString(sql)}, path_in_schema)`;
    return Number(
      (await connection.runAndReadAll(`SELECT sum(total_compressed_size) FROM ${chunks}`)).getRows()[0][0],
    );
  });
}

await runCommand(USAGE, async () => {
  const text = (fallback: string) => ({ type: "string", default: fallback }) as const;
  const { values } = parseArgs({
    options: { scale: text("1"), limit: text("200MiB"), delay: text("30"), runs: text("5") },
  });
  const runs = positiveInteger("--runs", values.runs);
  const file = await tableFile(findTable("lineitem"), positiveNumber("--scale", values.scale));
  const server = fork(new URL("trial-server.js", import.meta.url), [
    file,
    String(positiveNumber("--delay", values.delay)),
  ]);
  const [origin] = await once(server, "message");
  const engine = new Engine({ memoryLimit: parseBytes(values.limit), threads: 2 });
  const lines: string[][] = [];
  try {
    for (const { name, sql } of [TPCH_QUERIES[0], TPCH_QUERIES[5]]) {
      const times: number[][] = [[], []];
      let sent = { requests: 0, bytes: 0 };
      for (let run = 0; run <= runs; run++) {
        const results: unknown[] = [];
        for (const [way, path] of [file, `${origin}/${name}-${run}.parquet`].entries()) {
          engine.register("lineitem", engine.read(path));
          const start = performance.now();
          results.push(await engine.sql(sql).toArray());
          if (run > 0) times[way].push(performance.now() - start);
        }
        if (!isDeepStrictEqual(results[0], results[1])) throw new Error(`The results of ${name} differ.`);
        server.send("count");
        [sent] = await once(server, "message");
      }
      const [local, remote] = times.map(median);
      const [most, part] = [
        TARGETS.timesLocal * local + TARGETS.moreMs,
        sent.bytes / (await chunkBytes(file, sql)),
      ];
      lines.push([
        name,
        ...[local, remote].map(formatSeconds),
        new Verdicts().on(formatSeconds(most), remote <= most),
        String(sent.requests),
        formatMib(sent.bytes),
        part.toFixed(2),
        new Verdicts().on(String(TARGETS.timesChunks), part <= TARGETS.timesChunks),
      ]);
    }
  } finally {
    server.kill();
    await engine.close();
  }
  console.log(
    `${markdownTable(HEADER, lines)}\n\nRuns: ${runs} (median), after one to warm up.\n${describeMachine()}`,
  );
  return true;
});
