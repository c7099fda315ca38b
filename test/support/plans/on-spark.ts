import { isDeepStrictEqual } from "node:util";
import { openChecker, SEEDS_PER_BLOCK } from "./checker.ts";
import { toQuery } from "./render/builder.ts";
import { differenceBetween } from "./run/compare.ts";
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
    return ours.error?.code === theirs.error?.code
      ? undefined
      : `${ours.error ?? "Rows"} here, and ${theirs.error ?? "rows"} on Spark`;
  const schema = await ours.query.schema();
  const shape = kind.shapeOf(plan);
  const firm = schema.filter((_, place) => !shape.columns[place].loose);
  const [actual, expected] = [theirs, ours].map(({ rows }) =>
    rows.map((row) => firm.map(({ name, type }) => fromSpillway(type)(row[name]))),
  );
  if (!isDeepStrictEqual(schema, await theirs.query.schema())) return "The columns differ.";
  const difference = differenceBetween(actual, expected, { ...shape, columns: firm }, "Engine");
  if (difference || firm.length === schema.length) return difference;
  return (await kind.faultOf(plan, { schema, rows: theirs.rows }, answer))?.text;
}

/** Runs each seed's plan on both engines. Gives for each a `refusal`, a `report` of how they differ, or neither. */
export async function* checkOnSpark({ local, spark }, seeds, folder) {
  const checker = await openChecker(folder);
  const reads = new Map();
  try {
    for (const seed of seeds) {
      const trial = await checker.draw(seed);
      const { kind, tables, drawn } = trial;
      const source = kind.sourceOf(drawn.plan, { seed, way: kind.ways[seed % kind.ways.length] });
      const [ours, theirs] = await Promise.all(
        [local, spark].map((engine, side) => {
          const read = ({ name }) => {
            const key = [side, Math.floor(seed / SEEDS_PER_BLOCK), name].join();
            return [name, reads.get(key) ?? reads.set(key, engine.read(checker.pathOf(name))).get(key)];
          };
          return outcomeOf(source, engine, Object.fromEntries(tables.map(read)));
        }),
      );
      const refusal = REFUSAL.exec(theirs.error?.message)?.[1];
      const difference = refusal ? undefined : await differenceOf(trial, ours, theirs);
      yield { seed, refusal, report: difference && `Seed ${seed}: ${difference}\n${source}` };
    }
  } finally {
    await checker.close();
  }
}
