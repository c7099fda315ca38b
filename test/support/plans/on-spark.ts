import { kindOf, openChecker, SEEDS_PER_BLOCK } from "./checker.ts";
import { textOf } from "./queries/text.ts";
import { toQuery } from "./render/builder.ts";
import { differenceBetween } from "./run/compare.ts";
import { MOST_ROWS } from "./run/oracle.ts";
import { fromSpillway, ROW_OPTIONS } from "./run/values.ts";

const REFUSAL = /^Spark cannot match (.*)\. [^.]*\.$/s;

async function outcomeOf(source, engine, tables) {
  try {
    for (const [name, table] of Object.entries(tables)) engine.register(name, table);
    const query = toQuery(source, { read: (name) => tables[name], sql: engine.sql.bind(engine) });
    return { rows: await query.toArray(ROW_OPTIONS), query };
  } catch (error) {
    return { error };
  }
}

/** A loose column is held to what the oracle allows, as the embedded engine's is. */
async function differenceOf({ kind, drawn: { plan, answer } }, ours, theirs) {
  if (ours.error || theirs.error)
    return ours.error?.code && ours.error.code === theirs.error?.code
      ? undefined
      : `${ours.error ?? "Rows"} here, and ${theirs.error ?? "rows"} on Spark`;
  const schema = await ours.query.schema();
  const shape = kind.shapeOf(plan);
  const firm = schema.filter((_, place) => !shape.columns[place].loose);
  const [actual, expected] = [theirs, ours].map(({ rows }) =>
    rows.map((row) => firm.map(({ name, type }) => fromSpillway(type)(row[name]))),
  );
  const difference = differenceBetween(actual, expected, { ...shape, columns: firm }, "Engine");
  if (difference || firm.length === schema.length) return difference;
  const faultOf = ({ rows }) => kind.faultOf(plan, { schema, rows }, answer);
  // Where the oracle disagrees with both, it has nothing to say of Spark.
  return (await faultOf(ours)) ? undefined : (await faultOf(theirs))?.text;
}

/** Runs each seed's plan on both engines. Gives for each a `refusal`, a `report` of how they differ, or neither. */
export async function* checkOnSpark({ local, spark }, seeds, folder) {
  const checker = await openChecker(folder);
  const reads = new Map();
  try {
    for (const seed of seeds) {
      const run = (engine, source, tables) => {
        const read = ({ name }) => {
          const key = [engine === spark, Math.floor(seed / SEEDS_PER_BLOCK), name].join();
          return [name, reads.get(key) ?? reads.set(key, engine.read(checker.pathOf(name))).get(key)];
        };
        return outcomeOf(source, engine, Object.fromEntries(tables.map(read)));
      };
      // Queries have no loose columns, so they can do without DuckDB, which never ends some of them.
      async function answerTo(query, tables) {
        const { rows, error } = await run(
          local,
          `sql(\`FROM (${textOf(query)}) LIMIT ${MOST_ROWS + 1}\`)`,
          tables,
        );
        return rows?.length > MOST_ROWS || error?.code === "MEMORY_LIMIT" ? undefined : { rows };
      }
      const trial = await checker.draw(seed, kindOf(seed) === "queries" ? { answerTo } : {});
      const { kind, tables, drawn } = trial;
      const source = kind.sourceOf(drawn.plan, { seed, way: kind.ways[seed % kind.ways.length] });
      const [ours, theirs] = await Promise.all([local, spark].map((engine) => run(engine, source, tables)));
      const refusal = REFUSAL.exec(theirs.error?.message)?.[1];
      const difference = refusal ? undefined : await differenceOf(trial, ours, theirs);
      yield { seed, refusal, report: difference && `Seed ${seed}: ${difference}\n${source}` };
    }
  } finally {
    await checker.close();
  }
}
