import { linkSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { col, type Engine, lit, type Query, sum } from "spillway";
import { dataFolder, unlessThere } from "../data/table-file.ts";

const repeat = (count: number, text: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => text(index)).join(", ");

const numbers = (engine: Engine): Query => engine.from(Array.from({ length: 1000 }, (_, n) => ({ n })));

function chainedColumns(engine: Engine, count: number): Query {
  let query: Query = numbers(engine).rename({ n: "c0" });
  for (let step = 0; step < count; step++)
    query = query.withColumns({ [`c${step + 1}`]: col(`c${step}`).add(1) });
  return query.select(`c${count}`);
}

/** Ten to a partition, or all in one folder. They are hard links, of which a file may have only so many. */
function manyFiles(format: "parquet" | "csv", isKeyed: boolean, count: number) {
  return async (engine: Engine): Promise<Query> => {
    const path = join(dataFolder(), `many-${count}-${isKeyed ? "keyed" : "flat"}-${format}`);
    const folder = await unlessThere(path, async (staged) => {
      let original = "";
      for (let file = 0; file < count; file++) {
        const parent = isKeyed
          ? join(staged, `day=${Math.floor(file / 100)}`, `shop=s${Math.floor(file / 10) % 10}`)
          : staged;
        const own = join(parent, `part-${file}.${format}`);
        mkdirSync(parent, { recursive: true });
        if (file % 1000 > 0) linkSync(original, own);
        else {
          original = own;
          await numbers(engine)
            .limit(3)
            .withColumns({ name: lit("a") })
            .write(own);
        }
      }
    });
    return engine.read(folder).aggregate({ total: sum("n") });
  };
}

/** Queries whose cost is nearly all in planning them. */
export const PLANNING_CASES = {
  "one in SQL": (engine) => engine.sql("select 1 as n"),
  "one in the builder": (engine) => engine.from([{ row: 0 }]).select({ n: lit(1) }),
  values: (engine) =>
    engine.sql(
      `select count(*), max(name) from (values ${repeat(30_000, (n) => `(${n}, 'v${n}')`)}) t(n, name)`,
    ),
  "in list": (engine) =>
    engine.sql(`select count(*) from range(1000) t(n) where n in (${repeat(100_000, (n) => `${3 * n}`)})`),
  "100 columns": (engine) => chainedColumns(engine, 100),
  "1,000 columns": (engine) => chainedColumns(engine, 1000),
  "with chain": (engine) =>
    engine.sql(
      `with c0 as (from range(1000) t(n)), ${repeat(2000, (n) => `c${n + 1} as (select n + 1 as n from c${n})`)}
       select min(n) from c2000`,
    ),
  "10,000 Parquet files": manyFiles("parquet", false, 10_000),
  "100,000 Parquet files": manyFiles("parquet", false, 100_000),
  "100,000 Parquet files in partitions": manyFiles("parquet", true, 100_000),
  "10,000 CSV files": manyFiles("csv", false, 10_000),
  "100,000 CSV files": manyFiles("csv", false, 100_000),
  "100,000 CSV files in partitions": manyFiles("csv", true, 100_000),
} satisfies Record<string, (engine: Engine) => Query | Promise<Query>>;

export type PlanningCase = keyof typeof PLANNING_CASES;

export const PLANNING_LIMIT_MIB = 64;

export interface PlanningFigures {
  ms: number;
  peakRssMib: number;
  /** The longest that the event loop was held. */
  delayMs: number;
}
