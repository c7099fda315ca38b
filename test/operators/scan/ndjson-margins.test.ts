import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { count, sum } from "../../../src/index.ts";
import { failure, piecesOf, setUp } from "../../support/csv.ts";

const OPTIONS = { format: "ndjson", skipRows: 2, footerRows: 1, comment: "//" };
const framed = (rows) => `Export\r\n{"meta":1}\n// {"n":7}\n${rows}{"n":100,"rows":2}\n\n`;

test("lines are passed over at each file's ends, and as comments", async () => {
  const { read, from, save, expectEmpty } = await setUp();
  const text = framed('{"n":1,"url":"http://a"}\n//\r{"n":2}\n');
  const rows = [
    { n: 1, url: "http://a" },
    { n: 2, url: null },
  ];
  expect(await read([save(text), save(gzipSync(text))], OPTIONS).toArray()).toEqual([...rows, ...rows]);
  expect(await from(piecesOf(text, 1), OPTIONS).toArray()).toEqual(rows);
  expect(await read(save(text), { ...OPTIONS, skipRows: 99 }).toArray()).toEqual([]);
  expectEmpty();
});

test("so they are in a large file that is inferred again, and each line keeps its number", async () => {
  const { read, save, expectEmpty } = await setUp({ memoryLimit: "4MiB", threads: 2 });
  const early = `{"n":1}\n// ${"x".repeat(200)}\n`.repeat(3000);
  const totals = (last) =>
    read(save(framed(early + last)), OPTIONS).aggregate({ rows: count(), n: sum("n") });
  expect(await totals('{"n":0.5}\n').toArray()).toEqual([{ rows: 3001, n: 3000.5 }]);
  await expect(totals("# no\n").toArray()).rejects.toMatchObject(
    failure("INVALID_INPUT", /line 6004: .*comment/),
  );
  await expect(totals('{"n":"?"}\n').toArray()).rejects.toMatchObject(failure("INVALID_QUERY", /line 6004/));
  expectEmpty();
});
