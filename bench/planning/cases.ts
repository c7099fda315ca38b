import { col, type Engine, lit, type Query } from "spillway";

const repeat = (count: number, text: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => text(index)).join(", ");

const numbers = (engine: Engine): Query => engine.from(Array.from({ length: 1000 }, (_, n) => ({ n })));

function chainedColumns(engine: Engine, count: number): Query {
  let query: Query = numbers(engine).rename({ n: "c0" });
  for (let step = 0; step < count; step++)
    query = query.withColumns({ [`c${step + 1}`]: col(`c${step}`).add(1) });
  return query.select(`c${count}`);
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
} satisfies Record<string, (engine: Engine) => Query>;

export type PlanningCase = keyof typeof PLANNING_CASES;

export const PLANNING_LIMIT_MIB = 64;

export interface PlanningFigures {
  ms: number;
  peakRssMib: number;
  /** The longest that the event loop was held. */
  delayMs: number;
}
