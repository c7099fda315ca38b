import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { count } from "../../../src/index.ts";
import { failure, setUp } from "../../support/csv.ts";

const ROWS = 40_000;
const WORKERS = { memoryLimit: "4MiB", threads: 3 };

/** Each row takes two lines. */
function textOf(first, noteOf = (_id) => "é") {
  const rows = Array.from({ length: ROWS }, (_, row) => `${first + row},"${noteOf(first + row)}\r\n"\r\n`);
  return `id,note\r\n${rows.join("")}`;
}

test("workers that cut their own chunks keep the order of rows, through long ones and across files", async () => {
  const { read, save, expectEmpty } = await setUp(WORKERS);
  const noteOf = (id) => "é".repeat(id % 25_000 === 24_999 ? 150_000 : 1);
  const [a, b, c] = [0, 1, 2].map((file) => textOf(file * ROWS, noteOf));

  const rows = await read([save(`\ufeff${a}`), save(gzipSync(b)), save(c)]).toArray();

  expect(rows).toHaveLength(3 * ROWS);
  expect(rows.findIndex(({ id, note }, row) => id !== row || note !== `${noteOf(row)}\r\n`)).toBe(-1);
  expectEmpty();
});

test.each([
  ["a ragged row", Buffer.from("1,2,3\r\n")],
  ["a byte that is not UTF-8", Buffer.from("1,\xff\r\n", "latin1")],
])("workers report the first of several faults at its line: %s", async (_, fault) => {
  const { read, save, expectEmpty } = await setUp(WORKERS);
  const text = Buffer.from(textOf(0));
  const rows = text.subarray(text.indexOf("\n") + 1);
  const path = save(Buffer.concat([text, fault, rows.subarray(0, rows.indexOf("2000,")), fault, rows]));

  const counting = read(path)
    .aggregate({ n: count("note") })
    .toArray();

  await expect(counting).rejects.toMatchObject(failure("INVALID_INPUT", `line ${2 * ROWS + 2}`));
  expectEmpty();
});

test("a scan's peak memory is what its tasks work in", async () => {
  const { read, save } = await setUp(WORKERS);

  const { operators, peakMemoryBytes } = await read(save(textOf(0)))
    .aggregate({ n: count("note") })
    .analyze();

  expect(operators.at(-1).name).toBe("Scan");
  expect(operators.at(-1).peakMemoryBytes).toBeGreaterThan(64 * 1024);
  expect(operators.at(-1).peakMemoryBytes).toBeLessThan(peakMemoryBytes);
});
