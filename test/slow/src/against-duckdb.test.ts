import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { anyValue, asc, avg, count, desc, max, min, sum } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../../support/engine.ts";
import { COLUMN_TYPES, openOracle, randomTable, shown } from "../../support/random-tables.ts";

const DRAWS = {
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.RUNS ?? 26),
  endOnFailure: true,
};
const TIMEOUT = DRAWS.numRuns * 3000;

const randomSetting = fc.record({
  /** How far above the least limit that the plan accepts. */
  spareKiB: fc.constantFrom(0, 0, 100, 400, 2000, 16_000),
  threads: fc.constantFrom(0, 0, 1, 3),
  compression: fc.constantFrom("auto", "auto", "none", "lz4", "zstd"),
  validate: fc.boolean(),
  from: fc.constantFrom("parquet", "parquet", "arrow file", "arrow table"),
});

/** Runs the query on the drawn table, under a limit just as tight as was drawn. */
async function run(oracle, folder, table, setting, build) {
  const path = join(folder, "table.parquet");
  await oracle.write(path, table);
  const roomy = await guardedEngine({ memoryLimit: "8MiB" });
  let open = (engine) => engine.read(path);
  if (setting.from === "arrow file") {
    await roomy.read(path).write(join(folder, "table.arrow"));
    open = (engine) => engine.read(join(folder, "table.arrow"));
  } else if (setting.from === "arrow table") {
    const arrowTable = await roomy.read(path).toTable();
    open = (engine) => engine.from(arrowTable);
  }
  await roomy.core.close();

  const { threads, compression, validate, spareKiB } = setting;
  for (let leastKiB = 192; ; leastKiB = Math.ceil(leastKiB * 1.25)) {
    const memoryLimit = (leastKiB + spareKiB) * 1024;
    const engine = await guardedEngine({ memoryLimit, threads, spill: { compression, validate } });
    try {
      const result = await rowsWithStats(build(open(engine)), { int64: "bigint" });
      expect(result.stats.peakMemoryBytes).toBeLessThanOrEqual(memoryLimit);
      return { ...result, source: `read_parquet('${path}', file_row_number = true)` };
    } catch (error) {
      if (error.code !== "MEMORY_LIMIT" || leastKiB > 2048) throw error;
    } finally {
      engine.expectEmpty();
      await engine.core.close();
    }
  }
}

function expectSameRows(actual, expected, isSame = isDeepStrictEqual) {
  expect(actual.length).toBe(expected.length);
  const differing = actual.findIndex((row, index) => !isSame(row, expected[index]));
  if (differing >= 0) expect(actual[differing], `row ${differing}`).toEqual(expected[differing]);
}

test("sorts give DuckDB's rows in DuckDB's order", { timeout: TIMEOUT }, async () => {
  const [oracle, folder] = [await openOracle(), temporaryFolder()];
  const key = fc.record({
    column: fc.nat(),
    descending: fc.boolean(),
    nulls: fc.constantFrom("first", "last"),
  });
  const seen = { spills: 0, severalPasses: 0, inMemory: 0 };

  const property = async (table, setting, drawnKeys) => {
    const types = table.columns.map(({ type }) => COLUMN_TYPES[type]);
    const keys = drawnKeys.map((drawn) => ({ ...drawn, name: `c${drawn.column % types.length}` }));
    const { rows, stats, source } = await run(oracle, folder, table, setting, (query) =>
      query.sort(...keys.map(({ name, descending, nulls }) => (descending ? desc : asc)(name, { nulls }))),
    );

    // DuckDB's own sort turns -0 into 0, so it only ranks the rows.
    const order = keys.map(
      ({ name, descending, nulls }) => `${name} ${descending ? "desc" : "asc"} nulls ${nulls}`,
    );
    const ranked = await oracle.rows(
      `select file_row_number::int from ${source} order by ${order}, file_row_number`,
    );
    const unsorted = await oracle.rows(
      `select ${types.map(({ show }, index) => show(`c${index}`))} from ${source}`,
    );
    const actual = rows.map((row) => types.map(({ isFloat }, index) => shown(row[`c${index}`], isFloat)));
    expectSameRows(
      actual,
      ranked.map(([row]) => unsorted[row]),
    );
    seen.spills += Number(stats.spillCount > 0);
    seen.severalPasses += Number(stats.spilledRows > table.rows);
    seen.inMemory += Number(stats.spillCount === 0 && table.rows > 1000);
  };
  await fc.assert(
    fc.asyncProperty(randomTable, randomSetting, fc.array(key, { minLength: 1, maxLength: 4 }), property),
    DRAWS,
  );

  expect(Math.min(...Object.values(seen)), JSON.stringify(seen)).toBeGreaterThanOrEqual(3);
});

/** The aggregates of one column: Spillway's, and DuckDB's as it would show them. */
function aggregatesOf(name, { show, summable, isFloat }) {
  const zeroed = (sql) => (isFloat ? `${show(sql)} + 0` : show(sql));
  const all = [
    { ours: count(name), sql: `count(${name})::text` },
    { ours: min(name), sql: zeroed(`min(${name})`), isFloat },
    { ours: max(name), sql: zeroed(`max(${name})`), isFloat },
  ];
  if (!summable) return all;
  return all.concat(
    { ours: sum(name), sql: isFloat ? `sum(${name})` : `sum(${name})::text`, isFloat, rounds: isFloat },
    { ours: avg(name), sql: `avg(${name})`, isFloat: true, rounds: true },
  );
}

test("groupings give DuckDB's groups", { timeout: TIMEOUT }, async () => {
  const [oracle, folder] = [await openOracle(), temporaryFolder()];
  const seen = { spills: 0, severalPasses: 0, inMemory: 0 };

  const property = async (table, setting, drawnKeyCount, onlyDistinct) => {
    const columns = table.columns.map(({ type }, index) => ({ name: `c${index}`, ...COLUMN_TYPES[type] }));
    const keys = columns.slice(0, onlyDistinct ? undefined : drawnKeyCount);
    const others = onlyDistinct ? [] : columns.slice(-2);
    const aggregates = others.flatMap((column) => aggregatesOf(column.name, column));
    if (!onlyDistinct) aggregates.push({ ours: count(), sql: "count(*)::text" });
    const named = Object.fromEntries([
      ...aggregates.map(({ ours }, index) => [`a${index}`, ours]),
      ...others.map(({ name }) => [`any ${name}`, anyValue(name)]),
    ]);
    const { rows, stats, source } = await run(oracle, folder, table, setting, (query) =>
      onlyDistinct ? query.distinct() : query.groupBy(...keys.map(({ name }) => name)).aggregate(named),
    );

    const selected = [
      ...keys.map(({ name, show, isFloat }) => (isFloat ? `${show(name)} + 0` : show(name))),
      ...aggregates.map(({ sql }) => sql),
      ...others.map(({ name, show }) => `list(${show(name)}) filter (${name} is not null)`),
    ];
    const expected = await oracle.rows(
      `select ${selected} from ${source} group by (${keys.map(({ name }) => name)})`,
    );
    const results = [...keys, ...aggregates, ...others];
    const actual = rows.map((row) =>
      Object.values(row).map((value, index) => shown(value, results[index].isFloat)),
    );
    const keyOf = (row) =>
      JSON.stringify(row.slice(0, keys.length).map((value) => [typeof value, String(value)]));
    const byKey = new Map(expected.map((row) => [keyOf(row), row]));
    const agrees = (ours, theirs, index) => {
      if (index >= results.length - others.length)
        return theirs ? theirs.items.includes(ours) : ours === null;
      if (!results[index].rounds || !Number.isFinite(theirs) || ours === null) return Object.is(ours, theirs);
      return Math.abs(ours - theirs) <= 1e-9 * Math.max(1, Math.abs(theirs));
    };
    expect(new Set(actual.map(keyOf)).size).toBe(expected.length);
    expectSameRows(
      actual,
      actual.map((row) => byKey.get(keyOf(row))),
      (ours, theirs) => ours.every((value, index) => theirs && agrees(value, theirs[index], index)),
    );
    seen.spills += Number(stats.spillCount > 0);
    seen.severalPasses += Number(stats.spilledRows > table.rows);
    seen.inMemory += Number(stats.spillCount === 0 && table.rows > 1000);
  };
  const onlyDistinct = fc.constantFrom(false, false, false, true);
  await fc.assert(
    fc.asyncProperty(randomTable, randomSetting, fc.constantFrom(0, 1, 1, 2, 2, 3), onlyDistinct, property),
    DRAWS,
  );

  expect(Math.min(...Object.values(seen)), JSON.stringify(seen)).toBeGreaterThanOrEqual(3);
});
