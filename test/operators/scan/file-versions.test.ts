import { appendFileSync, readFileSync, renameSync, truncateSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { col, count, sum } from "../../../src/index.ts";
import { failure, setUp } from "../../support/csv.ts";
import { writeParquet } from "../../support/parquet.ts";

const ROWS = 60_000;
const FORMATS = {
  ".csv": (rows, a = 1, b = 2) => `a,b\n${`${a},${b}\n`.repeat(rows)}`,
  ".ndjson": (rows, a = 1, b = 2) => `{"a":${a},"b":${b}}\n`.repeat(rows),
};

function replace(path, content) {
  writeFileSync(`${path}.new`, content);
  renameSync(`${path}.new`, path);
}

/** With its timer stopped, the first report of progress comes once the query is planned. */
function oncePlanned(change) {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  let hasChanged = false;
  const onProgress = () => {
    if (!hasChanged) change();
    hasChanged = true;
  };
  return { onProgress };
}

/** Changes the file when the first row has come out, so after the first pass and during the scan. */
async function rowsAround(query, change) {
  const rows = [];
  for await (const row of query.rows()) if (rows.push(row) === 1) change();
  return rows;
}

const changed = (path) => failure("INVALID_INPUT", `${path}: it changed while it was read`);

test.each([
  ["replaced", replace],
  ["rewritten in place", writeFileSync],
])("a glob's second file that is %s once the query is planned is refused", async (_, write) => {
  const { read, save, expectEmpty } = await setUp();
  for (const swapped of ["b,a\n4,3\n", "b,a\n4,3\n6,5\n"]) {
    const [first, second] = [save("a,b\n1,2\n"), save("a,b\n3,4\n")];
    const rows = read([first, second]).aggregate({ a: sum("a") });
    await expect(rows.toArray(oncePlanned(() => write(second, swapped)))).rejects.toMatchObject(
      changed(second),
    );
    expect(await rows.toArray()).toEqual([{ a: swapped.length > 8 ? 9 : 4 }]);
  }
  expectEmpty();
});

test("an error that comes of the values in a rewritten Parquet file is reported as the change", async () => {
  const { read, expectEmpty } = await setUp();
  const write = (first) =>
    writeParquet(`select i + ${first} as a from range(1000) t(i)`, "compression uncompressed");
  const [path, other] = [await write(0), await write(2 ** 40)];
  const squares = read(path).aggregate({ sum: sum(col("a").mul(col("a"))) });

  const rewrite = oncePlanned(() => writeFileSync(path, readFileSync(other), { flag: "r+" }));

  await expect(squares.toArray(rewrite)).rejects.toMatchObject(changed(path));
  expectEmpty();
});

describe.each(Object.entries(FORMATS))("%s", (extension, textOf) => {
  const open = async (threads = 0) => {
    const engine = await setUp({ memoryLimit: threads ? "4MiB" : "1MiB", threads });
    const path = engine.save(textOf(ROWS, 1000, 2000), extension);
    return { ...engine, path, query: engine.read(path) };
  };

  test.each([
    ["rewritten in place", (path) => writeFileSync(path, textOf(ROWS, 3000, 4000), { flag: "r+" })],
    ["rewritten longer", (path) => writeFileSync(path, textOf(2 * ROWS, 3000, 4000))],
    ["truncated", (path) => truncateSync(path, textOf(ROWS / 2, 1000, 2000).length)],
  ])("a file that is %s during the scan is refused", async (_, change) => {
    const { path, query, expectEmpty } = await open();
    await expect(rowsAround(query, () => change(path))).rejects.toMatchObject(changed(path));
    expectEmpty();
  });

  test("a file that is replaced during the scan is read to its end", async () => {
    const { path, query } = await open();
    const rows = await rowsAround(query, () => replace(path, textOf(5)));
    expect(rows.filter(({ a }) => a === 1000)).toHaveLength(ROWS);
  });

  test("a later file that is replaced after the first pass is refused", async () => {
    const { path, read, save } = await open();
    const second = save(textOf(3), extension);
    const rows = rowsAround(read([path, second]), () => replace(second, textOf(3, 5, 6)));
    await expect(rows).rejects.toMatchObject(changed(second));
  });

  test("two scans of a file see the same version", async () => {
    const { path, query, read } = await open();
    const rows = rowsAround(query.unionAll(read(path)), () => replace(path, textOf(5)));
    await expect(rows).rejects.toMatchObject(changed(path));
  });

  test.each([0, 2])(
    "a log is read as far as it went when the query began, with %i workers",
    async (threads) => {
      const { path, query, expectEmpty } = await open(threads);
      const rows = await rowsAround(query, () => appendFileSync(path, textOf(9, '"text"', 5)));
      expect(rows).toHaveLength(ROWS);
      expectEmpty();
    },
  );

  test.each([
    ["plain", {}],
    ["decoded", { encoding: "windows-1252" }],
  ])("the line that was being written is read whole from %s text", async (_, options) => {
    const { read, save } = await setUp();
    const whole = textOf(3, 1, 2345);
    const cut = textOf(2, 1, 2345).lastIndexOf("45");
    const path = save(whole.slice(0, cut), extension);
    const query = read(path, options).filter(col("b").eq(2345)).aggregate({ n: count() });
    const rows = await query.toArray(oncePlanned(() => appendFileSync(path, whole.slice(cut))));
    expect(rows).toEqual([{ n: 2 }]);
  });

  test.each([
    ["gzip", gzipSync, {}],
    ["UTF-16", (text) => Buffer.from(text, "utf16le"), { encoding: "utf-16le" }],
  ])("%s that is appended to is read as it was", async (_, encode, options) => {
    const { read, save } = await setUp();
    const path = save(encode(textOf(2)), extension);
    const rows = await read(path, options).toArray(
      oncePlanned(() => appendFileSync(path, encode(textOf(2)))),
    );
    expect(rows).toHaveLength(2);
  });
});
