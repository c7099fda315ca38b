import { coalesce, col, count } from "spillway";
import { expect, test } from "vitest";
import { failure } from "../support/duckdb-expressions.ts";
import { guardedEngine } from "../support/engine.ts";

test("floats inside nested values are equal as they are outside", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const otherNaN = new Float64Array(BigUint64Array.of(0xfff8000000000001n).buffer)[0];
  const pairs = [
    [0, -0],
    [Number.NaN, otherNaN],
    [1, 2],
    [null, null],
    [null, 0],
  ];
  const rows = pairs.map(([a, b]) => ({ a: { text: "é", items: [1, a] }, b: { text: "é", items: [1, b] } }));
  const query = engine.from([...rows, { a: null, b: rows[0].b }]);
  const found = await query.select("b", { same: col("a").eq(col("b")) }).toArray();
  expect(found.map(({ same }) => same)).toEqual([true, true, false, true, false, null]);
  expect(found[0].b.items).toEqual([1, -0]);
  engine.expectEmpty();
});

test("unionAll matches members by name, and widens what is in them", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const long = (index) => "x".repeat(index === 7 ? 100_000 : index % 50);
  const early = Array.from({ length: 600 }, (_, index) =>
    index % 9 === 0
      ? null
      : { id: BigInt(-index), note: null, tags: [], parts: [{ n: 1n, s: long(index) }, null] },
  );
  const late = [
    { parts: [{ extra: [true], s: "s", n: 0.5 }], tags: ["t"], at: new Date(5), note: "n", id: 1.5 },
  ];
  const [left, right] = [early, late].map((values) => engine.from(values.map((v) => ({ v }))));
  const widened = early.map(
    (v) => v && { ...v, id: Number(v.id), at: null, parts: [{ ...v.parts[0], n: 1, extra: null }, null] },
  );
  const valuesOf = async (query) => (await query.toArray()).map(({ v }) => v);
  expect(await valuesOf(left.unionAll(right))).toEqual([...widened, ...late]);
  expect(await valuesOf(right.unionAll(left))).toEqual([...late, ...widened]);
  engine.expectEmpty();
});

test("nested values of two types can be compared, chosen between, cast and joined", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const schema = { a: "list<int8>", b: "list<float32>", c: "list<uint16>" };
  const query = engine.from([{ a: [-1, 2], b: [-1, 2], c: [65_535] }, { b: [0.5] }], { schema });
  const outputs = {
    same: col("a").eq(col("b")),
    first: coalesce(col("a"), col("b")),
    a: col("a").cast("list<int32>"),
    c: col("c").cast("list<int32>"),
  };
  expect(await query.select(outputs).toArray()).toEqual([
    { same: true, first: [-1, 2], a: [-1, 2], c: [65_535] },
    { same: null, first: [0.5], a: null, c: null },
  ]);
  const joined = query.join(query, { leftOn: "a", rightOn: "b" }).aggregate({ rows: count() });
  expect(await joined.toArray()).toEqual([{ rows: 1 }]);
});

test("nested types that are not alike are refused", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const query = engine.from([{ a: { p: 1, q: 2 }, b: { p: "1" } }]);
  for (const [x, text] of [
    [col("a").eq(col("b")), "take their parts with field()"],
    [col("a").cast("struct<r:float64>"), "cannot make struct<r:float64>"],
    [col("a").cast("list<int64>"), "cannot make list<int64>"],
  ])
    await expect(query.select({ x }).schema()).rejects.toMatchObject(failure("INVALID_QUERY", text));
});
