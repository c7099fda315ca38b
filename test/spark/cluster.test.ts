// A standalone master, two workers of one core, and a server that the last test kills. Spark's event log tells what ran.

import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { Engine } from "spillway";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SparkEngine } from "../../src/spark/index.ts";
import { JAVA_OPTIONS, startDaemon, startServer } from "../support/spark-server.ts";

/** `npm run bench -- sorts` generates it. */
const LINE_ITEMS = resolve(process.env.SPILLWAY_DATA ?? "data", "lineitem-sf1.parquet");
const PATIENTLY = { timeout: 120_000, interval: 250 };
const ROWS = 400_000;

describe.runIf(process.env.SPARK_ALL)("on a cluster", () => {
  const started = [];
  let folder: string;
  let server: Awaited<ReturnType<typeof startServer>>;
  let engine: SparkEngine;

  function eventsOf(kind) {
    const [log] = readdirSync(folder).filter((name) => name.startsWith("app-"));
    // The last line may be a part of one.
    const lines = readFileSync(join(folder, log), "utf8").split("\n").slice(0, -1);
    return lines.filter((line) => line.startsWith(`{"Event":"SparkListener${kind}"`)).map(JSON.parse);
  }

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "spillway-test-"));
    const master = await startDaemon("master.Master");
    started.push(master);
    for (const name of ["a", "b"]) {
      const flags = ["--cores", "1", "--memory", "2g", "--work-dir", join(folder, name)];
      started.push(await startDaemon("worker.Worker", ...flags, master.url));
    }
    server = await startServer({
      "spark.master": master.url,
      "spark.cores.max": 2,
      "spark.scheduler.minRegisteredResourcesRatio": 1,
      "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
      "spark.driver.maxResultSize": 0,
      "spark.executor.extraJavaOptions": JAVA_OPTIONS,
      "spark.sql.files.maxPartitionBytes": "8m",
      "spark.eventLog.enabled": true,
      "spark.eventLog.dir": folder,
      "spark.eventLog.compress": false,
      "spark.eventLog.rolling.enabled": false,
    });
    started.push(server);
    engine = new SparkEngine(server.url);
    const local = new Engine({ threads: 0 });
    const numbers = local.from(
      Array.from({ length: ROWS }, (_, n) => ({ n, text: String(n).padEnd(100), part: n % 4 })),
    );
    await numbers.write(join(folder, "numbers"), { partitionBy: "part" });
    const long = Array.from({ length: 2000 }, (_, n) => ({ text: String(n).padEnd(40_000) }));
    await local.from(long).write(join(folder, "long.parquet"));
    await local.close();
    engine.register("numbers", engine.read(join(folder, "numbers")));
  }, 600_000);

  afterAll(async () => {
    await engine?.close();
    // A worker that is asked to end takes its executor with it.
    for (const { stop } of started.reverse()) await stop("SIGTERM");
    rmSync(folder, { recursive: true, force: true });
  }, 120_000);

  test("tasks run on both workers", async () => {
    const [row] = await engine.sql("select count(*) as n, max(n) as most from numbers").toArray();
    expect(row).toEqual({ n: ROWS, most: ROWS - 1 });
    const executors = () => {
      const tasks = eventsOf("TaskEnd").filter((task) => task["Task Type"] === "ShuffleMapTask");
      return [...new Set(tasks.map((task) => task["Task Info"]["Executor ID"]))].sort();
    };
    await expect.poll(executors, PATIENTLY).toEqual(["0", "1"]);
    for (const name of ["a", "b"]) expect(readdirSync(join(folder, name))).toHaveLength(1);
  });

  test("an abort ends the job", async () => {
    const earlier = eventsOf("JobStart").length;
    const control = new AbortController();
    const endless = "select count(*) from numbers a, numbers b where (a.n + b.n) % 1000 = 7";
    const outcome = engine
      .sql(endless)
      .toArray(control)
      .catch((reason) => reason);
    // A job before it broadcasts one side.
    const joining = () =>
      eventsOf("JobStart")
        .slice(earlier)
        .find((job) => /\\"Exchange/.test(JSON.stringify(job["Stage Infos"])));
    await expect.poll(joining, PATIENTLY).toBeDefined();
    control.abort("enough");
    expect(await outcome).toBe("enough");
    const ending = () => eventsOf("JobEnd").find((job) => job["Job ID"] === joining()["Job ID"]);
    await expect.poll(ending, PATIENTLY).toBeDefined();
    expect(ending()["Job Result"].Exception.Message).toMatch(/cancelled/);
    // Its tasks held both cores.
    expect(await engine.sql("select min(n) as least from numbers").toArray()).toEqual([{ least: 0 }]);
  });

  test.runIf(existsSync(LINE_ITEMS) && process.platform === "linux")(
    "six million rows stream back within 200 MiB",
    async ({ annotate }) => {
      const program = `
        import { readFileSync } from "node:fs";
        import { SparkEngine } from "spillway/spark";
        const [url, path] = process.argv.slice(1);
        let [rows, keys] = [0, 0];
        for await (const row of new SparkEngine(url).read(path).rows()) [rows, keys] = [rows + 1, keys + row.l_orderkey];
        const peakMiB = /VmHWM:\\s+(\\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1] / 1024;
        console.log(JSON.stringify({ rows, keys, peakMiB }));`;
      const args = ["--input-type=module", "-e", program, server.url, LINE_ITEMS];
      const { stdout } = await promisify(execFile)(process.execPath, args);
      await annotate(stdout.trim());
      const { peakMiB, ...totals } = JSON.parse(stdout);
      const local = new Engine({ threads: 0 });
      const query = local.sql("select count(*) as rows, sum(l_orderkey)::bigint as keys from $1", [
        local.read(LINE_ITEMS),
      ]);
      expect([totals]).toEqual(await query.toArray().finally(() => local.close()));
      expect(peakMiB).toBeLessThan(200);
    },
  );

  test("a batch of 80 MB is read", async () => {
    let length = 0;
    for await (const { text } of engine.read(join(folder, "long.parquet")).rows()) length += text.length;
    expect(length).toBe(8e7);
  });

  test("a server that is killed within a result is an error", async () => {
    let rows = 0;
    async function read() {
      for await (const _ of engine.sql("select text from numbers").rows())
        if (++rows === 1) await server.stop();
    }
    await expect(read()).rejects.toMatchObject({ code: "REMOTE_IO" });
    expect(rows).toBeGreaterThan(0);
    expect(rows).toBeLessThan(ROWS);
  });
});
