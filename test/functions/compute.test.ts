import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { coalesce, col, concat, count, lit, when } from "../../src/index.ts";
import { guardedEngine, rowsWithStats, temporaryFolder } from "../support/engine.ts";
import { writeParquet } from "../support/parquet.ts";
import { openOracle } from "../support/random-tables.ts";
import { firstDifference } from "../support/tables.ts";

const rowsOf = (length) =>
  Array.from({ length }, (_, id) => ({ id, text: id % 7 === 0 ? null : "x".repeat(id % 90) }));
const lines = (rows) => rows.map((row) => JSON.stringify(row));

describe.each([0, 2])("with %i threads", (threads) => {
  test("rows keep their order, however many batches a batch becomes", async () => {
    const engine = await guardedEngine({ memoryLimit: "2MiB", threads });
    const rows = rowsOf(20_000);
    const filler = "-".repeat(300);
    const query = engine
      .from(rows)
      .filter(
        col("id")
          .mod(3)
          .ne(0)
          .and(col("text").ne("xx").or(col("text").isNull())),
      )
      .withColumns({
        filled: coalesce(col("text"), lit(filler)),
        twice: concat(col("text"), col("text")),
        again: col("text"),
        next: col("id").add(1),
      });
    const expected = rows
      .filter(({ id, text }) => id % 3 !== 0 && text !== "xx")
      .map(({ id, text }) => ({
        id,
        text,
        filled: text ?? filler,
        twice: (text ?? "").repeat(2),
        again: text,
        next: id + 1,
      }));
    expect(firstDifference(lines(await query.toArray()), lines(expected))).toBe(-1);
    expect(firstDifference(lines(await engine.whileShrinking(query.toArray())), lines(expected))).toBe(-1);
    engine.expectEmpty();
  });

  test("a row may be far larger than a batch, but not than the limit", async () => {
    const engine = await guardedEngine({ memoryLimit: "8MiB", threads });
    const rows = [{ text: "a" }, { text: "b".repeat(200_000) }, { text: "c" }];
    const repeated = (times) => engine.from(rows).select({ text: concat(...Array(times).fill(col("text"))) });
    expect(await repeated(5).toArray()).toEqual(rows.map(({ text }) => ({ text: text.repeat(5) })));
    await expect(repeated(50).toArray()).rejects.toMatchObject({ code: "MEMORY_LIMIT" });
    engine.expectEmpty();
  });

  test("a row is handed on while the source keeps the next one waiting", async () => {
    const engine = await guardedEngine({ memoryLimit: "2MiB", threads });
    async function* stalling() {
      yield* rowsOf(30_000);
      await new Promise(() => {});
    }
    const query = engine
      .from(stalling(), { schema: { id: "int32" } })
      .filter(col("id").ge(20_000))
      .select("id")
      .limit(2);
    expect(await query.toArray()).toEqual([{ id: 20_000 }, { id: 20_001 }]);
    engine.expectEmpty();
  });
});

test("a thousand computed columns fit in a small limit", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const columns = (value) =>
    Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`c${index}`, value(index)]));
  const rows = await engine
    .from(rowsOf(50))
    .select(columns((index) => col("id").add(index)))
    .toArray();
  expect(rows).toEqual(rowsOf(50).map(({ id }) => columns((index) => id + index)));
});

test("dictionary codes are compared, carried and turned into strings", async () => {
  const path = join(temporaryFolder(), "codes.parquet");
  const oracle = await openOracle();
  await oracle.run(
    `copy (select i::int i, ['air', 'rail', null][i % 3 + 1] as mode from range(30000) t(i)) to '${path}'`,
  );
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const source = engine.read(path).filter(col("i").lt(29_998));
  const grouped = source
    .groupBy("mode", { flies: when(col("mode").eq("air")).then(col("mode")) })
    .aggregate({ rows: count() });
  expect(await grouped.sort("mode").toArray()).toEqual([
    { mode: "air", flies: "air", rows: 10_000 },
    { mode: "rail", flies: null, rows: 9999 },
    { mode: null, flies: null, rows: 9999 },
  ]);
  const { rows } = await rowsWithStats(source.filter(col("mode").gt("b")));
  const kept = async (condition) =>
    (await source.filter(condition).aggregate({ rows: count() }).toArray())[0].rows;
  const mode = col("mode");
  const conditions = [
    mode.ne("rail"),
    mode.upper().like("%AI%"),
    mode.isNull().or(mode.eq("air")),
    coalesce(mode, lit("x")).eq("x"),
  ];
  expect(await Promise.all(conditions.map(kept))).toEqual([10_000, 19_999, 19_999, 9999]);
  expect([rows.length, rows[1]]).toEqual([9999, { i: 4, mode: "rail" }]);
  engine.expectEmpty();
});

test("a function of a column of codes is computed once for each entry, and gives what it does for each row", async () => {
  const select = "select i, ['a', 'B', '', '12', 'é', null][i % 6 + 1] as s from range(6000) t(i)";
  const engine = await guardedEngine({ memoryLimit: "8MiB", threads: 0 });
  const coded = engine.read(await writeParquet(select));
  const plain = engine.from(await coded.toArray());
  const texts = [
    "select upper(s) as u, count(*) as n from t group by all order by all",
    "select nullif(s, 'a') as u, coalesce(s, 'none') || '!' as v, length(s) as n, s = 'B' as b, length(s)::hugeint as h from t order by u, v, i",
    "select case when s = '12' then s::int end as n, try_cast(s as double) as f from t",
    "select case when i % 6 = 3 then s::int + i end as n from t",
    "select i from t where (s is null or upper(s) = 'É') and (i < 50 or lower(s) || i = 'b55')",
  ];
  for (const text of texts) {
    const [found, wanted] = await Promise.all(
      [coded, plain].map((t) => engine.sql(text, [], { t }).toArray()),
    );
    expect(found).toEqual(wanted);
  }

  const { machine } = engine.core.scheduler;
  const { kernels } = machine;
  const changeCase = vi.fn(kernels.changeCase);
  machine.kernels = { ...kernels, changeCase };
  await engine.sql(texts[0], [], { t: coded }).toArray();
  expect(changeCase).not.toHaveBeenCalled();
  await engine.sql(texts[0], [], { t: plain }).toArray();
  expect(changeCase).toHaveBeenCalled();
});
