import { readdirSync, statSync } from "node:fs";
import { expect, it } from "vitest";
import { SEED, tpchTable } from "../../bench/data/files.ts";
import type { Row, Table } from "../../bench/data/tpch.ts";
import { LINEITEM } from "../../bench/data/tpch.ts";
import { sqlString, withDuckDb, withTemporaryFolder } from "../../bench/support.ts";

const SCALE = 0.001;

function readBack(file: string): Promise<unknown[][]> {
  const sql = `
    SELECT l_orderkey::INT, (l_extendedprice * 100)::INT, (l_shipdate - DATE '1970-01-01')::INT, l_comment
    FROM read_parquet(${sqlString(file)})`;
  return withDuckDb(async (connection) => (await connection.runAndReadAll(sql)).getRows());
}

it("writes the generated rows in order, and reuses the file", () =>
  withTemporaryFolder(async (folder) => {
    const file = await tpchTable(LINEITEM)(SCALE, folder);
    const generated = [...LINEITEM.rows({ scale: SCALE, seed: SEED })];
    expect(await readBack(file)).toEqual(generated.map((row) => [row[0], row[5], row[10], row[15]]));

    const { mtimeMs } = statSync(file);
    expect(statSync(await tpchTable(LINEITEM)(SCALE, folder)).mtimeMs).toBe(mtimeMs);
    expect(readdirSync(folder)).toEqual(["lineitem-sf0.001.parquet"]);
  }));

it("leaves no file when generation fails midway", () =>
  withTemporaryFolder(async (folder) => {
    const broken: Table = {
      ...LINEITEM,
      *rows(dataset): Generator<Row> {
        yield* LINEITEM.rows(dataset);
        throw new Error("out of ink");
      },
    };
    await expect(tpchTable(broken)(SCALE, folder)).rejects.toThrow("out of ink");
    expect(readdirSync(folder)).toEqual([]);
  }));
