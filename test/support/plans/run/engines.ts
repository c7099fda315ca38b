import { RULES } from "../../../../src/optimizer/optimize.ts";
import { openGuarded, rowsWithStats } from "../../guards.ts";
import { toQuery } from "../render/builder.ts";
import { ROW_OPTIONS } from "./values.ts";

const LIMITS_KIB = [256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 8192, 16_384, 32_768, 65_536];
const QUICK_KIB = 262_144;
/** Without its rules, a plan of the large tables may compare a hundred million pairs. */
const PATIENCE_MS = 300_000;

export function drawSetting(draws) {
  return {
    /** How many limits above the least that the plan accepts, which is rare because it is slow. */
    spare: draws.pick([0, 1, 1, 1, 1, 1, 1, 2, 2, 6]),
    threads: draws.pick([0, 0, 0, 0, 0, 1, 3]),
    shrinking: draws.chance(15),
  };
}

/** Nothing spills, no worker starts, and the pool is not guarded. */
export const QUICK_SETTING = { isQuick: true, threads: 0, shrinking: false };

const isRefusal = (error) => error?.code === "MEMORY_LIMIT" && / to run\./.test(error.message);
const hasGrowingValues = (source) => /\b(list|array_agg|string_agg|stringAgg)\(/.test(source);

function withinPatience(work) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(Object.assign(new Error(`No end after ${PATIENCE_MS} ms.`), { code: "hang" })),
      PATIENCE_MS,
    );
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Guarded engines, which are kept from plan to plan because workers are slow to start. */
export class Engines {
  #open = new Map();

  /** The names of the tables that SQL can use. */
  tables = [];

  constructor(spillFolder, pathOf) {
    this.spillFolder = spillFolder;
    this.pathOf = pathOf;
  }

  /**
   * Runs a plan's source. Gives `{ limitKiB, schema, rows, stats }`, or `{ limitKiB, error }`. The setting may have
   * other `rules`, and a `schema` that is known already.
   */
  async run(source, setting) {
    const queryOn = (engine) => this.#query(source, engine, setting);
    if (setting.isQuick) return this.#runOnce(queryOn, QUICK_KIB, setting);
    let level = 0;
    while (level < LIMITS_KIB.length - 1 && !(await this.#admits(queryOn, LIMITS_KIB[level], setting)))
      level++;
    for (level = Math.min(level + setting.spare, LIMITS_KIB.length - 1); ; level++) {
      const outcome = await this.#runOnce(queryOn, LIMITS_KIB[level], setting);
      // An admitted query must finish, unless one value is too large.
      const mayNeedMore = outcome.error?.code === "MEMORY_LIMIT" && hasGrowingValues(source);
      if (!mayNeedMore || level === LIMITS_KIB.length - 1) return outcome;
    }
  }

  async close() {
    await Promise.all([...this.#open.values()].map(({ core }) => core.close()));
  }

  #engine(limitKiB, threads) {
    const key = `${limitKiB}/${threads}`;
    const compression = ["auto", "none", "auto", "lz4"].at((LIMITS_KIB.indexOf(limitKiB) + threads) % 4);
    const options = {
      memoryLimit: limitKiB * 1024,
      threads,
      unguarded: limitKiB === QUICK_KIB,
      spill: { compression, validate: threads === 1 },
    };
    if (!this.#open.has(key)) this.#open.set(key, openGuarded(this.spillFolder, options));
    return this.#open.get(key);
  }

  #query(source, engine, { rules = RULES }) {
    engine.core.rules = rules;
    const read = (table) => engine.read(this.pathOf(table));
    const tables = Object.fromEntries(this.tables.map((table) => [table, read(table)]));
    return toQuery(source, { read, sql: (text, parameters) => engine.sql(text, parameters, tables) });
  }

  /** Asks the pool, and stops the query before it starts. */
  async #admits(queryOn, limitKiB, { threads }) {
    const engine = this.#engine(limitKiB, threads);
    const { pool } = engine.core;
    const { admit } = pool;
    pool.admit = async (request) => {
      (await admit.call(pool, request)).close();
      throw new Error("It was admitted.");
    };
    const error = await Promise.resolve()
      .then(() => rowsWithStats(queryOn(engine), ROW_OPTIONS))
      .catch((thrown) => thrown);
    pool.admit = admit;
    return !isRefusal(error);
  }

  async #runOnce(queryOn, limitKiB, { threads, shrinking, schema: known }) {
    const engine = this.#engine(limitKiB, threads);
    await engine.core.scheduler.startWorkers();
    const attempt = async () => {
      const query = queryOn(engine);
      const schema = known ?? (await query.schema());
      const work = rowsWithStats(query, ROW_OPTIONS);
      return { schema, ...(await (shrinking ? engine.whileShrinking(work) : work)) };
    };
    const outcome = await withinPatience(attempt()).catch((error) => ({ error }));
    try {
      engine.expectEmpty();
      return { limitKiB, ...outcome };
    } catch (leak) {
      // What it still holds would fail every later plan.
      this.#open.delete(`${limitKiB}/${threads}`);
      await withinPatience(engine.core.close()).catch(() => undefined);
      if (outcome.error?.code === "hang") return { limitKiB, ...outcome };
      return { limitKiB, error: new Error(`${outcome.error?.message ?? "It ended."} Then: ${leak.message}`) };
    }
  }
}
