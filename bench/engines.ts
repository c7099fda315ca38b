import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serialize } from "node:v8";
import type { Query } from "spillway";
import type { Case, Counts, EngineName, Host, Outcome, Run, Sample, Step, Times, Trial } from "./case.ts";
import { sqlString } from "./support.ts";
import { answerPath, createViews } from "./verify.ts";

/** An engine that has been made. */
interface Opened {
  /** Not timed. */
  prepare(): Run | Promise<Run>;
  poolBytes?(): number;
  close(): unknown;
}

/** Imports an engine, and gives what makes one. */
type Loader = (trial: Trial, subject: Case) => Promise<() => Promise<Opened>>;

async function runSteps(
  { steps = [], isConcurrent }: Case,
  run: (step: Step, place: number) => Promise<Counts>,
): Promise<Counts> {
  const all = isConcurrent ? await Promise.all(steps.map(run)) : [];
  while (all.length < steps.length) all.push(await run(steps[all.length], all.length));
  const total = (name: keyof Counts): number => all.reduce((sum, counts) => sum + (counts[name] ?? 0), 0);
  return { rows: total("rows"), spilledBytes: total("spilledBytes") };
}

async function saveValues(query: Query, path: string): Promise<Counts> {
  const [columns, rows, values] = [await query.schema(), query.rows(), [] as unknown[]];
  for await (const row of rows) values.push(columns.map(({ name }) => row[name]));
  writeFileSync(path, serialize(values));
  return { ...rows.stats };
}

const loadSpillway: Loader = async (trial, subject) => {
  const spillway = await import("spillway");
  const { files, folder, scale, limitBytes, threads, compression } = trial;
  return async () => {
    if (subject.isInContainer) process.constrainedMemory = () => limitBytes;
    const sizes = subject.isInContainer ? {} : { memoryLimit: limitBytes, threads };
    const engine = new spillway.Engine({ ...sizes, spill: { directory: folder, compression } });
    const host: Host = { spillway, engine, tables: {}, files, folder, scale };
    for (const [name, path] of Object.entries(files)) {
      host.tables[name] = engine.read(path);
      engine.register(name, host.tables[name]);
    }
    function run(step: Step, place: number): Promise<Counts> {
      const query = step.build?.(host) ?? engine.sql(step.sql);
      const answer = answerPath(folder, step, place);
      if (trial.verify) return step.compare === "values" ? saveValues(query, answer) : query.write(answer);
      return subject.writes ? query.write(join(folder, `out${subject.writes}`)) : query.analyze();
    }
    return {
      prepare: () => subject.spillway?.(host) ?? (() => runSteps(subject, run)),
      poolBytes: () => engine.stats().peakMemoryBytes,
      close: () => engine.close(),
    };
  };
};

interface ProfiledOperator {
  type: string;
  intermediate_rows: number;
  children?: ProfiledOperator[];
}

/** Operators that count no rows of their own. Their last child gives the result. */
const WRAPPERS = ["RESULT_COLLECTOR", "EXPLAIN_ANALYZE", "CTE"];

function profiledRows(json: string): number {
  let [top]: ProfiledOperator[] = JSON.parse(json).operator;
  while (WRAPPERS.includes(top.type) && top.children) top = top.children[top.children.length - 1];
  return top.intermediate_rows;
}

const loadDuckDb: Loader = async ({ files, folder, limitBytes, threads }, subject) => {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  return async () => {
    const instance = await DuckDBInstance.create(":memory:", {
      memory_limit: `${limitBytes}B`,
      threads: String(threads),
      temp_directory: folder,
      preserve_insertion_order: "false",
    });
    const connection = await instance.connect();
    async function run({ sql }: Step): Promise<Counts> {
      const own = subject.isConcurrent ? await instance.connect() : connection;
      const output = sqlString(join(folder, `out${subject.writes}`));
      const statement = subject.writes
        ? `COPY (${sql}) TO ${output}`
        : `EXPLAIN (ANALYZE, FORMAT json) ${sql}`;
      const [[copied, profile]] = (await own.runAndReadAll(statement)).getRows();
      return { rows: subject.writes ? Number(copied) : profiledRows(String(profile)) };
    }
    async function prepare(): Promise<Run> {
      // A view reads each footer, as the query will again.
      if (!subject.duckdb) await createViews(connection, files);
      return subject.duckdb?.(connection, files) ?? (() => runSteps(subject, run));
    }
    return { prepare, close: () => instance.closeSync() };
  };
};

const LOADERS: Record<EngineName, Loader> = { spillway: loadSpillway, duckdb: loadDuckDb };

/** A number that Linux keeps about this process. */
function linuxCounter(file: string, pattern: RegExp): number | undefined {
  const path = `/proc/self/${file}`;
  const match = existsSync(path) ? pattern.exec(readFileSync(path, "utf8")) : null;
  return match ? Number(match[1]) : undefined;
}

const callerMs = (): number => (linuxCounter(`task/${process.pid}/schedstat`, /^(\d+)/) ?? 0) / 1e6;
const writtenBytes = (): number => linuxCounter("io", /^wchar:\s*(\d+)/m) ?? 0;

async function timed<Result>(work: () => Promise<Result>): Promise<[Result, Times]> {
  const [caller, cpu, start] = [callerMs(), process.cpuUsage(), performance.now()];
  const result = await work();
  const ms = performance.now() - start;
  const { user, system } = process.cpuUsage(cpu);
  return [result, { ms, cpuMs: (user + system) / 1000, callerMs: callerMs() - caller }];
}

function plus(sample: Sample, { ms, cpuMs, callerMs }: Times): Sample {
  return { ...sample, ms: sample.ms + ms, cpuMs: sample.cpuMs + cpuMs, callerMs: sample.callerMs + callerMs };
}

/** Both engines are timed here, by the same clocks. The first run is fresh and cold, and later ones are warm. */
export async function runTrial(trial: Trial, subject: Case, load = LOADERS[trial.engine]): Promise<Outcome> {
  const [open, importing] = await timed(() => load(trial, subject));
  const [engine, opening] = await timed(open);
  try {
    const run = await engine.prepare();
    const samples: Sample[] = [];
    while (samples.length < (trial.warmRuns > 0 ? trial.warmUps + trial.warmRuns : 1)) {
      const before = writtenBytes();
      const [{ rows, spilledBytes, reading }, times] = await timed(run);
      // DuckDB writes next to nothing but spills. Its profile can miss a third of what goes to them.
      const written = subject.writes ? undefined : writtenBytes() - before;
      samples.push({
        ...times,
        rows,
        reading,
        spilledBytes: trial.engine === "duckdb" ? written : spilledBytes,
      });
    }
    if (samples.some(({ rows }) => rows !== samples[0].rows)) throw new Error("The runs' row counts differ.");
    const cold = plus(samples[0], opening);
    const warm = samples.slice(trial.warmUps).sort((left, right) => left.ms - right.ms)[trial.warmRuns >> 1];
    // On Linux getrusage() can report the parent's peak, which survives exec. VmHWM starts afresh.
    const rssBytes = 1024 * (linuxCounter("status", /^VmHWM:\s*(\d+)/m) ?? process.resourceUsage().maxRSS);
    const figures = { fresh: plus(cold, importing), cold, warm, rssBytes, poolBytes: engine.poolBytes?.() };
    return { status: "finished", threads: trial.threads, ...figures };
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    const isFull =
      "code" in error ? error.code === "MEMORY_LIMIT" : /Out of Memory Error/.test(error.message);
    return { status: isFull ? "out of memory" : "failed", message: error.message };
  } finally {
    await engine.close();
  }
}
