import { expect, test } from "vitest";
import {
  call,
  col,
  count,
  desc,
  firstValue,
  lag,
  lastValue,
  lead,
  list,
  nthValue,
  ntile,
  rank,
  rowNumber,
  sum,
} from "../../../src/index.ts";
import { guardedEngine } from "../../support/engine.ts";
import { checkedRows, inAnyOrder, shapeOf } from "../../support/plans.ts";

const ROWS = [
  { g: 2, k: 5, v: 1, day: "2026-03-01" },
  { g: 1, k: 7, v: 2, day: "2026-01-31" },
  { g: 2, k: 3, v: 4, day: "2026-01-30" },
  { g: 1, k: 7, v: 8, day: "2026-01-01" },
  { g: 2, k: 5, v: 16, day: null },
  { g: 1, k: 4, v: 32, day: "2026-03-02" },
];
const BY_GROUP = { partitionBy: "g", orderBy: "k" };

async function open() {
  const engine = await guardedEngine({ memoryLimit: "8MiB", unguarded: true });
  const table = engine.from(ROWS, { schema: { day: "date" } });
  return { table, sql: (text) => engine.sql(text, { t: table }) };
}

test.each([
  [rowNumber().over(), [1, 2, 3, 4, 5, 6]],
  [rowNumber().over(BY_GROUP), [2, 2, 1, 3, 3, 1]],
  [call("dense_rank").over({ orderBy: desc("k") }), [2, 1, 4, 1, 2, 3]],
  [ntile(4).over({ orderBy: ["g", "k"] }), [3, 1, 2, 2, 4, 1]],
  [lag("v").over(BY_GROUP), [4, 32, null, 2, 1, null]],
  [lead("v", 2, -1).over({ partitionBy: [col("g").mod(2)] }), [16, 32, -1, -1, -1, -1]],
  [lastValue("v").over(BY_GROUP), [16, 8, 4, 8, 16, 32]],
  [nthValue("v", col("g")).over(BY_GROUP), [1, 32, null, 32, 1, 32]],
  [firstValue("v").over({ rows: [1, Infinity] }), [2, 4, 8, 16, 32, null]],
  [sum("v").over(BY_GROUP), [21, 42, 4, 42, 21, 32]],
  [sum("v").over({ ...BY_GROUP, rows: [-1, 0] }), [5, 34, 4, 10, 17, 32]],
  [sum("v").over({ orderBy: desc("k"), range: [-1.5, 0] }), [17, 10, 36, 10, 17, 49]],
  [sum("v").over({ orderBy: "day", range: ["-30 days", 0] }), [7, 14, 12, 8, 16, 35]],
  [list("v").over({ partitionBy: "k" }), [[1, 16], [2, 8], [4], [2, 8], [1, 16], [32]]],
])("%s keeps the order of rows, and of ties", async (window, values) => {
  const { table } = await open();
  // The other window sorts first, and must not disturb this one's ties.
  const query = table.select({
    window,
    other: rank().over({ partitionBy: ["k", "g"], orderBy: [desc("v"), "day"] }),
  });
  expect((await checkedRows(query)).map((row) => row.window)).toEqual(values);
});

test.each([
  [(t) => t.select(rank()), "Finish it with over()"],
  [(t) => t.sort(rank().over()), "over() belongs in select()"],
  [(t) => t.aggregate({ n: sum(rank().over()) }), "over() belongs in select()"],
  [(t) => t.select(sum(rank().over()).over()), "inside another"],
  [(t) => t.select(count().over({ range: [-1, 0] })), "exactly one key"],
  [(t) => t.select(count().over({ orderBy: "day", range: ["-1 fortnight", 0] })), 'no unit "fortnight"'],
  [() => count().over({ partition: "g" }), 'Did you mean "partitionBy"?'],
  [() => count().over({ rows: [-1, 0], range: [-1, 0] }), "not both"],
  [() => count().over({ rows: [-1] }), "a pair"],
  [() => count().over({ rows: [-0.5, 0] }), "a whole number"],
  [() => count().over({ rows: [2, 1] }), "not before it"],
  [() => count().over({ rows: [Infinity, Infinity] }), "not before it"],
  [() => count().over({ range: [Number.NaN, 0] }), "Each end of range"],
  [() => ntile(0), "1 or more"],
  [() => rank("k"), "orderBy of over()"],
])("mistake %#", async (build, message) => {
  const { table } = await open();
  await expect(async () => build(table).toArray()).rejects.toMatchObject({
    code: "INVALID_QUERY",
    message: expect.stringContaining(message),
  });
});

/** The operators that order or drop rows, or number them. */
async function outlineOf(query) {
  return (await shapeOf(query)).match(/Sort|Top|Head|Limit|Filter|Number/g)?.join(" ") ?? "";
}

const place = rowNumber().over(BY_GROUP);
const total = sum("v").over(BY_GROUP);

test.each([
  ["rows are put back in order", (t) => t.withColumns({ place }), "Sort Number Sort"],
  ["but not where nothing sees that", (t) => t.withColumns({ place }).aggregate({ n: sum("place") }), "Sort"],
  ["nor where they never left it", (t) => t.select({ n: sum("v").over({ rows: [-1, 0] }) }), ""],
  ["nor where they came sorted", (t) => t.sort("g", "k").withColumns({ place }), "Sort"],
  ["a window that is not used goes", (t) => t.withColumns({ place }).select("v"), ""],
  ["a limit stays above a window", (t) => t.withColumns({ total }).limit(2), "Sort Number Top"],
  [
    "a filter on the partition passes",
    (t) => t.withColumns({ total }).filter(col("g").eq(1)),
    "Sort Number Filter Sort",
  ],
  ["any other does not", (t) => t.withColumns({ total }).filter(col("k").eq(5)), "Sort Number Sort Filter"],
  [
    "nor one on a key that some call lacks",
    (t) => t.withColumns({ total, all: count().over() }).filter(col("g").eq(1)),
    "Sort Number Sort Filter",
  ],
  ["the first rows are a head", (t) => t.filter(place.lt(3)), "Head Number Sort Filter"],
  [
    "unless another call needs the rest",
    (t) => t.withColumns({ place, total }).filter(col("place").eq(1)),
    "Sort Number Sort Filter",
  ],
  [
    "windows of several verbs share sorts",
    (t) =>
      t
        .withColumns({ place })
        .withColumns({ n: count().over({ orderBy: "v" }) })
        .withColumns({ total }),
    "Sort Number Sort Sort",
  ],
  [
    "also where one reads the other",
    (t) => {
      const window = { partitionBy: col("g").mod(2), orderBy: "k" };
      return t.withColumns({ before: lag("v").over(window) }).withColumns({ n: lead("before").over(window) });
    },
    "Sort Number Sort",
  ],
])("%s", async (_, build, outline) => {
  const query = build((await open()).table);
  expect(await outlineOf(query)).toBe(outline);
  await checkedRows(query);
});

test.each([
  ["select g, k, sum(v) over (partition by g order by k) from $t order by g, k", "Sort"],
  ["select g, k, sum(v) over (partition by g order by k) from $t order by g, k desc", "Sort Sort"],
  ["select v, rank() over (order by k) from (from $t order by v)", "Sort"],
  ["from $t qualify row_number() over (partition by g order by v) = 1", "Filter Head"],
  ["from $t qualify 2 >= row_number() over (order by v)", "Filter Number Top"],
  ["from $t qualify row_number() over (partition by g order by v) > 1", "Sort Filter"],
  ["from $t qualify rank() over (partition by g order by k desc) = 1", "Sort Filter"],
])("%s", async (text, outline) => {
  const query = (await open()).sql(text);
  expect(await outlineOf(query)).toBe(outline);
  await checkedRows(query, inAnyOrder);
});
