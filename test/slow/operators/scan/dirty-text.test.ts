import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { col, count, sum } from "../../../../src/index.ts";
import { piecesOf, setUp } from "../../../support/csv.ts";

const ROWS = 60_000;
const jsonRow = (id, value) => JSON.stringify({ id, value, note: "some text" });
const FORMATS = {
  csv: {
    around: ["id,value,note\n", "\n", "\n"],
    // The quotes are so far apart that some strays are known only by the rows below them.
    good: (id, value) => `${id},${value},${id % 20_000 === 19_000 ? '"two\nlines"' : "some text"}`,
    bad: (id) => (id % 9_997 === 0 ? `${id},1,"open` : [`${id},x`, `${id},x,y,z`, "no,x,y"][id % 3]),
  },
  ndjson: {
    around: ["", "\n", "\n"],
    good: jsonRow,
    bad: (id) => ['{"id":1,"other":', "junk", jsonRow("no", "x")][id % 3],
  },
  array: { around: ["[", ",\n", "]"], good: jsonRow, bad: (id) => (id % 2 ? "null" : jsonRow("no", "x")) },
};

/** The last value widens its column, so the query starts again. */
function dirtyText({ around: [start, between, end], good, bad }) {
  const [rows, lines] = [[], []];
  let [line, ids] = [start.split("\n").length, 0];
  for (let id = 0; id < ROWS; id++) {
    const isBad = id % 769 === 0 || (id > 30_000 && id < 32_000);
    rows.push(isBad ? bad(id) : good(id, id === ROWS - 1 ? 0.5 : 1));
    if (isBad) lines.push(line);
    else ids += id;
    line += rows[id].split("\n").length;
  }
  return { text: start + rows.join(between) + end, lines, ids };
}

const SMALL = { memoryLimit: "4MiB", threads: 0 };
const THREADED = { memoryLimit: "64MiB", threads: 2 };

test.each([
  ["csv", SMALL],
  ["csv", THREADED],
  ["ndjson", THREADED],
  ["array", SMALL],
])("every query skips the same rows of %s, and tells of each once, with %o", async (name, engine) => {
  const { from, read, save } = await setUp(engine);
  const { text, lines, ids } = dirtyText(FORMATS[name]);
  const options = { format: name === "csv" ? name : "ndjson", schema: { id: "int32" } };
  const [path, n, seen] = [save(text), ROWS - lines.length, []];
  let isBusy = false;
  async function onBadRow({ line }) {
    seen.push(isBusy ? -1 : line);
    isBusy = true;
    if (line % 100 === 0) await setImmediate();
    isBusy = false;
  }
  const rows = read(path, { ...options, onBadRow });
  const stream = from(piecesOf(text, 70_001), { ...options, onBadRow });
  for (const [query, expected] of [
    [rows.aggregate({ n: count() }), { n }],
    [rows.aggregate({ ids: sum("id"), values: sum("value") }), { ids, values: n - 0.5 }],
    [rows.join(rows.select("id"), { on: "id" }).aggregate({ n: count() }), { n }],
    [rows.filter(col("id").gt(20_000)).limit(1).unionAll(rows).aggregate({ n: count() }), { n: n + 1 }],
    [stream.aggregate({ ids: sum("id") }), { ids }],
  ]) {
    expect(await query.toArray()).toEqual([expected]);
    expect(seen.splice(0).join()).toBe(lines.join());
  }
  const stats = await read(path, { ...options, onBadRow: "skip" }).write(save("", ".csv"));
  expect(stats).toMatchObject({ rows: n, badRows: lines.length });
});

test("a long field of many lines is no stray", async () => {
  const { csv } = await setUp({ memoryLimit: "16MiB" });
  const prose = "a line of prose\n".repeat(40_000);
  expect(await csv(`a,b\n1,"${prose}"\n`, { onBadRow: "skip" }).toArray()).toEqual([{ a: 1, b: prose }]);
});

test("zstd is streamed far beyond its window", async () => {
  const { from, read, save } = await setUp({ memoryLimit: "8MiB" });
  const [path, n] = [save("", ".csv.zst"), 300_000];
  await from(Array.from({ length: n }, (_, id) => ({ id, text: `${"text ".repeat(8)}${id % 9973}` }))).write(
    path,
  );
  const query = read(path)
    .groupBy("text")
    .aggregate({ ids: sum("id") })
    .aggregate({ n: count(), ids: sum("ids") });
  expect(await query.toArray()).toEqual([{ n: 9973, ids: (n * (n - 1)) / 2 }]);
});
