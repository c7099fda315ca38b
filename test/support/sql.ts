import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, beforeAll, expect } from "vitest";
import { Engine } from "../../src/index.ts";
import { openGuarded } from "./guards.ts";
import { expectSameResult } from "./same-result.ts";

const TABLES = {
  people: `select * from (values
    (1, 'Ada', 10, 120.50, date '2020-01-31', {'City': 'Oslo', 'zip': 150}),
    (2, 'bo', 10, 80.00, date '2021-06-15', {'City': 'Lima', 'zip': null}),
    (3, 'Cy_é', 20, null, date '2019-12-31', null),
    (4, null, null, 80.00, null, {'City': 'Oslo', 'zip': 7}),
    (5, 'Ada', 40, 15.25, date '2020-02-29', {'City': null, 'zip': 1})
  ) t(id, "Name", team, pay, hired, home)`,
  teams:
    "select * from (values (10, 'red', 1), (20, 'blue', 2), (30, 'green', 1), (null, 'none', null)) t(team, label, site)",
  sites: "select * from (values (1, 'north'), (2, 'south'), (3, 'east')) t(site, label)",
};

/** A few small tables, as Parquet files that an engine and DuckDB both know by name. For a whole file of tests. */
export function sqlFixture() {
  const folder = mkdtempSync(join(tmpdir(), "spillway-sql-"));
  const engine = new Engine({ memoryLimit: "16MiB", threads: 0 });
  const withWorkers = openGuarded(mkdtempSync(join(folder, "spill-")), { memoryLimit: "16MiB", threads: 2 });
  const tables = {};
  let duckdb = null;
  beforeAll(async () => {
    duckdb = await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();
    for (const [name, select] of Object.entries(TABLES)) {
      const path = join(folder, `${name}.parquet`);
      await duckdb.run(`copy (${select}) to '${path}'; create view ${name} as from '${path}'`);
      engine.register(name, engine.read(path));
      tables[name] = withWorkers.read(path);
    }
  });
  afterAll(async () => {
    await engine.close();
    await withWorkers.core.close();
    rmSync(folder, { recursive: true, force: true });
  });

  /** Runs the query in place and on workers. */
  async function expectSameAsDuckDb(text, { names = false } = {}) {
    const expected = await duckdb.runAndReadAll(text);
    await withWorkers.core.scheduler.startWorkers();
    for (const query of [engine.sql(text), withWorkers.sql(text, [], tables)]) {
      await expectSameResult(query, expected, { isOrdered: /order by [^)]*$/i.test(text) });
      if (names) expect((await query.schema()).map(({ name }) => name)).toEqual(expected.columnNames());
    }
    expect(engine.stats().reservedBytes).toBe(0);
    withWorkers.expectEmpty();
  }

  let tableCount = 0;

  /**
   * Each call must give DuckDB's value in every row, and a float within a share of its size.
   *
   * @param columns for each name, its type and the texts of its values; the rows are every combination of those
   */
  async function expectColumnsAsDuckDb(columns, calls, tolerance = 1e-12) {
    const path = join(folder, `columns${tableCount++}.parquet`);
    const lists = Object.entries(columns).map(([name, [type, texts]]) => {
      const values = texts.map((text) =>
        text === null ? "null" : `'${Buffer.from(String(text)).toString("hex")}'`,
      );
      return `(select decode(unhex(unnest([${values}])))::${type} as ${name})`;
    });
    await duckdb.run(
      `copy (select row_number() over () as id, * from ${lists}) to '${path}' (dictionary_size_limit 0)`,
    );
    const types = (await duckdb.runAndReadAll(`select ${calls} from '${path}' limit 0`)).columnTypes();
    const shown = calls.map((call, place) => {
      const type = String(types[place]);
      return `${type === "BLOB" ? `hex(${call})` : /DOUBLE|FLOAT|\]/.test(type) ? call : `(${call})::varchar`} as c${place}`;
    });
    const inputs = Object.keys(columns).map((name) => `${name}::varchar as given_${name}`);
    const expected = (
      await duckdb.runAndReadAll(`select ${shown}, ${inputs} from '${path}' order by id`)
    ).getRowsJS();
    await withWorkers.core.scheduler.startWorkers();
    const found = (await withWorkers.sql(`select ${shown} from '${path}'`, [], {}).toArray()).map(
      Object.values,
    );
    const areAlike = (a, b) =>
      isDeepStrictEqual(a, b) ||
      (typeof a === "number" &&
        b !== null &&
        Math.abs(a - b) <= tolerance * Math.min(Math.abs(a), Math.abs(b)));
    const differences = calls.flatMap((call, place) => {
      const row = expected.findIndex((values, at) => !areAlike(values[place], found[at][place]));
      return row < 0
        ? []
        : `${call} of ${JSON.stringify(expected[row].slice(calls.length))}: ${found[row][place]}, not ${expected[row][place]}`;
    });
    expect(found.length).toBe(expected.length);
    expect(differences).toEqual([]);
    withWorkers.expectEmpty();
  }

  return { folder, engine, expectSameAsDuckDb, expectColumnsAsDuckDb };
}
