import { copyFileSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { col, sum } from "../../../src/index.ts";
import { guardedEngine, temporaryFolder } from "../../support/engine.ts";
import { writeParquet } from "../../support/parquet.ts";

describe.each(["parquet", "arrow"])("%s files", (format) => {
  /** A file for each of DuckDB's queries. */
  async function filesOf(...queries) {
    const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 0 });
    const folder = temporaryFolder();
    const paths = queries.map((_, index) => join(folder, `${index}.${format}`));
    for (const [index, query] of queries.entries()) {
      const source = await writeParquet(query);
      if (format === "parquet") copyFileSync(source, paths[index]);
      else await engine.read(source).write(paths[index]);
    }
    return { engine, paths, read: (options = {}) => engine.read(paths, options) };
  }

  test.each([
    ["{a: 1}", "{b: 'x', A: 2::bigint}", "struct<a:int64,b:string>", { a: 1, b: null }, { a: 2, b: "x" }],
    [
      "[[{a: 1}], null]",
      "[[null, {b: true}]]",
      "list<list<struct<a:int32,b:bool>>>",
      [[{ a: 1, b: null }], null],
      [[null, { a: null, b: true }]],
    ],
    ["[-1.5::decimal(2,1)]", "[0.125::decimal(30,3)]", "list<decimal(30,3)>", ["-1.500"], ["0.125"]],
    ["[-7::tinyint]", "[0.25::decimal(3,2)]", "list<decimal(5,2)>", ["-7.00"], ["0.25"]],
    [
      "18446744073709551615::ubigint",
      "-0.5::decimal(2,1)",
      "decimal(21,1)",
      "18446744073709551615.0",
      "-0.5",
    ],
    ["[-3]", "[0.5::float]", "list<float64>", [-3], [0.5]],
    [
      "{t: timestamp_ms '1969-12-31 23:59:59.5'}",
      "{t: timestamp_ns '2026-01-01 00:00:00.000000001'}",
      "struct<t:timestamp>",
      { t: "1969-12-31T23:59:59.500000000Z" },
      { t: "2026-01-01T00:00:00.000000001Z" },
    ],
    [
      "map {1: {a: 1}}",
      "map {2::bigint: {b: 2}}",
      "map<int64,struct<a:int32,b:int32>>",
      [{ key: 1, value: { a: 1, b: null } }],
      [{ key: 2, value: { a: null, b: 2 } }],
    ],
  ])("with %s and %s share the type %s", async (first, second, type, ...values) => {
    const { engine, read } = await filesOf(`select unnest([${first}, null]) x`, `select ${second} x`);

    expect(await read().schema()).toEqual([{ name: "x", type }]);
    expect((await read().toArray({ timestamp: "string" })).map(({ x }) => x)).toEqual([
      values[0],
      null,
      values[1],
    ]);
    engine.expectEmpty();
  });

  test("with a list of nulls take the other's items", async () => {
    const { engine, paths, read } = await filesOf("select 0", "select [1.5::double] x");
    await engine.from([{ x: [] }, { x: [null] }]).write(paths[0]);

    expect(await read().toArray()).toEqual([{ x: [] }, { x: [null] }, { x: [1.5] }]);
  });

  test("whose structs grow many times over are read whole, beside other columns", async () => {
    const fields = Array.from({ length: 200 }, (_, index) => `f${index}: 0`).join(", ");
    const { engine, read } = await filesOf(
      "select {n: i::int} s, 'k' || i k, [i::int] l from range(3000) t(i)",
      `select {${fields}, n: 0::bigint} s, [0::bigint] l`,
    );
    const rows = await read()
      .select("k", "l", { n: col("s").field("n") })
      .limit(3000)
      .toArray();

    expect(rows).toEqual(Array.from({ length: 3000 }, (_, n) => ({ k: `k${n}`, l: [n], n })));
    engine.expectEmpty();
  });

  test("take a nested schema only where every field and value is kept", async () => {
    const { read } = await filesOf(
      `select {n: 300, b: encode('é')} x, ['\\xFF'::blob] y, [9007199254740993] z`,
    );
    const readAs = (name, type) =>
      read({ schema: { [name]: type } })
        .select(name)
        .toArray();

    expect(await readAs("x", "struct<b:string,added:date,n:int16>")).toEqual([
      { x: { b: "é", added: null, n: 300 } },
    ]);
    for (const [name, type] of [
      ["x", "struct<n:int32>"],
      ["x", "struct<n:int8,b:binary>"],
      ["y", "list<string>"],
      ["z", "list<float64>"],
    ])
      await expect(readAs(name, type)).rejects.toMatchObject({
        code: "INVALID_INPUT",
        message: expect.stringContaining("cannot hold"),
      });
  });

  test("match columns in any case, under the first spelling", async () => {
    const { read } = await filesOf("select 1 Id, 5 Amount", "select 7 amount, 2 id");

    expect(
      await read()
        .aggregate({ total: sum("Amount") })
        .toArray(),
    ).toEqual([{ total: 12 }]);
    expect(await read().filter(col("Id").eq(2)).toArray()).toEqual([{ Id: 2, Amount: 7 }]);
    expect(
      await read({ schema: { id: "int8" } })
        .select("Id")
        .schema(),
    ).toEqual([{ name: "Id", type: "int8" }]);
    if (format === "parquet")
      expect(await read().filter(col("Id").eq(1)).explain()).toContain("skips 1 of 2");
  });

  test("keep two names of one file that differ only in case", async () => {
    const { engine, paths, read } = await filesOf("select 0", "select 3 id");
    await engine.from([{ ID: 1, id: 2 }]).write(paths[0]);

    expect(await read().toArray()).toEqual([
      { ID: 1, id: 2 },
      { ID: null, id: 3 },
    ]);
    expect(await read().filter(col("ID").isNull()).toArray()).toEqual([{ ID: null, id: 3 }]);
  });

  test.each([
    ["renamed over", renameSync],
    ["written over", (from, to) => writeFileSync(to, readFileSync(from))],
  ])("of which one is %s once the query runs are refused", async (_, replace) => {
    const { engine, paths } = await filesOf("select i a from range(100000) t(i)", "select 1 a", "select 2 a");
    const batches = engine.read(paths.slice(0, 2)).batches()[Symbol.asyncIterator]();
    await batches.next();
    replace(paths[2], paths[1]);
    const readOn = async () => {
      while (!(await batches.next()).done);
    };

    await expect(readOn()).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringContaining("changed while it was read"),
    });
  });

  test("that are written over while they are open are refused", async () => {
    const { engine, paths } = await filesOf(
      ...[0, 1].map((step) => `select i + ${step} a from range(200000) t(i)`),
    );
    const batches = engine.read(paths[0]).batches()[Symbol.asyncIterator]();
    await batches.next();
    writeFileSync(paths[0], readFileSync(paths[1]));

    await expect(batches.next()).rejects.toThrow("changed while it was read");
  });
});

test("a union widens nested values as files do, and a cast that narrows them changes none", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB", threads: 0 });
  const coarse = engine.read(
    await writeParquet("select [1.5::decimal(2,1)] d, [timestamp '9999-01-01'] t, [300] n"),
  );
  const fine = engine.read(
    await writeParquet("select [0.125::decimal(30,3)] d, [timestamp_ns '2026-01-01'] t"),
  );

  expect(await coarse.unionAll(fine).select("d").toArray()).toEqual([{ d: ["1.500"] }, { d: ["0.125"] }]);
  await expect(coarse.unionAll(fine).select("t").toArray()).rejects.toMatchObject({ code: "OVERFLOW" });
  await expect(coarse.select({ n: col("n").cast("list<int8>") }).toArray()).rejects.toMatchObject({
    code: "OVERFLOW",
  });
});
