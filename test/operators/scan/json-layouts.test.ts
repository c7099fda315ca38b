import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { detectFormat } from "../../../src/cli/standard-input.ts";
import { count, sum } from "../../../src/index.ts";
import { expectRefusal, piecesOf, setUp } from "../../support/csv.ts";

const JSON_FORMAT = { format: "ndjson" };
const LAYOUTS = {
  "an array on one line": (rows) => JSON.stringify(rows),
  "an array with an element a line": (rows) =>
    `[\n${rows.map((row) => JSON.stringify(row)).join(",\n")}\n]\n`,
  "an indented array": (rows) => `\ufeff ${JSON.stringify(rows, null, "\t").replaceAll("\n", "\r\n")}`,
  "indented objects": (rows) => rows.map((row) => `${JSON.stringify(row, null, 2)}\n`).join(""),
  "objects side by side": (rows) => rows.map((row) => JSON.stringify(row)).join(""),
};
const tricky = fc.string({ unit: fc.constantFrom(...'\\\\""{}[],é\n x'), maxLength: 60, size: "max" });
/** Longer than the sample of a file, with quotes, backslashes and braces at every place in a vector. */
const ROWS = fc
  .sample(tricky, { seed: 1, numRuns: 4000 })
  .map((text, id) => ({ id, text, at: { list: [{ text }] } }));

describe.each(Object.entries(LAYOUTS))("%s", (_, layOut) => {
  const text = layOut(ROWS);

  test("is read from a file, from gzip and from a stream that is cut anywhere", async () => {
    const { read, from, save, expectEmpty } = await setUp({ memoryLimit: "4MiB", threads: 2 });
    expect(JSON.stringify(await read(save(text, "")).toArray())).toBe(JSON.stringify(ROWS));
    const totals = { rows: count(), ids: sum("id") };
    const zipped = read(save(gzipSync(text), ".json.gz"));
    expect(await zipped.aggregate(totals).toArray()).toEqual([{ rows: 4000, ids: 7_998_000 }]);
    const few = ROWS.slice(0, 3);
    expect(await from(piecesOf(Buffer.from(layOut(few)), 1), JSON_FORMAT).toArray()).toEqual(few);
    expect(detectFormat(Buffer.from(text))).toBe("ndjson");
    expectEmpty();
  });

  test("is inferred again for a late value", async () => {
    const { read, save } = await setUp();
    const query = read(save(layOut([...ROWS, { id: 0.5, late: true }]), ".json"));
    expect(await query.aggregate({ ids: sum("id"), late: count("late") }).toArray()).toEqual([
      { ids: 7_998_000.5, late: 1 },
    ]);
  });

  test("names the line and the byte of a fault, even one that leaves all the rest open", async () => {
    const { read, save, expectEmpty } = await setUp({ memoryLimit: "1MiB" });
    const at = text.indexOf("3900,");
    const before = text.slice(0, at).replace("\ufeff", "");
    const place = `line ${before.split("\n").length}: at byte ${Buffer.byteLength(before) + 2} of the text`;
    const rest = text.slice(at).repeat(100);
    for (const added of ["{{", "[}"])
      await expectRefusal(read(save(text.slice(0, at) + added + rest, ".json")).select("id"), place);
    expectEmpty();
  });
});

test.each([
  ["[]", []],
  [" [\n]\n", []],
  ['{\n"a":1}', [{ a: 1 }]],
  ['{}\n{"a":1}\n{\n  "a": 2\n}\n', [{ a: null }, { a: 1 }, { a: 2 }]],
  ['{"a":1} {"a":2}', [{ a: 1 }, { a: 2 }]],
  ['{"data":[\n{"a":1},\n{"a":2}\n]}', [{ data: [{ a: 1 }, { a: 2 }] }]],
])("%j is %j", async (text, rows) => {
  const { read, save } = await setUp();
  expect(await read(save(text, "")).toArray()).toEqual(rows);
});

test.each([
  ["", "ends before its array does"],
  [" \n", "ends before its array does"],
  [",", "ends before its array does"],
  [',{"a":"x', "ends before its array does"],
  [",\n]", "a comma follows the array's last element"],
  ['{"a":2}]', "a comma or the array's end is missing before {"],
  ['[{"a":2}]', "a comma or the array's end is missing before \\["],
  ["}]", "a comma or the array's end is missing before }"],
  [']\n[{"a":2}]', "follows the end of the array"],
  ["] x", "x follows the end of the array"],
  [',,{"a":2}]', "where an object should begin"],
  [",null]", "has null where an object should begin"],
  [",[1]]", "has \\[1\\]\\] where an object should begin"],
])("an array that ends in %j is refused, in the sample or after it", async (end, message) => {
  const { read, save } = await setUp();
  for (const start of ['[{"a":1}', `[${`{"a":1,"b":"${"x".repeat(999)}"},`.repeat(300)}{"a":1}`]) {
    const query = read(save(start + end, ".json"));
    await expectRefusal(query.aggregate({ rows: count() }), message);
    await expectRefusal(query, message);
  }
});

test("an array of other values is refused, and is not taken for CSV", async () => {
  const { from } = await setUp();
  await expectRefusal(from("[1,2]", JSON_FORMAT), "line 1: at byte 2 of the text, the array has 1 where");
  await expectRefusal(from("[", JSON_FORMAT), "ends before its array does");
  const formats = ["[1,2]", '["a"]', "[]\n", "[id],[name]\n1,a"].map((text) =>
    detectFormat(Buffer.from(text)),
  );
  expect(formats).toEqual(["ndjson", "ndjson", "ndjson", "csv"]);
});

test("NDJSON whose first line is cut is not taken for objects over several lines", async () => {
  const { from } = await setUp();
  for (const first of ['{"a":1', '{"a":', '{"a":[', '{"a":1,', "{"]) {
    const query = from(`${first}\n{"a":2}\n{"a":3}\n`, JSON_FORMAT);
    await expectRefusal(query, "line 1: it ends before its object does");
  }
});

test("files of every layout are read as one, in the sample and after it", async () => {
  const { read, save } = await setUp();
  const few = ROWS.slice(0, 2);
  const small = [...Object.values(LAYOUTS).map((layOut) => layOut(few)), JSON.stringify(few[1]), "[]"];
  const paths = [...small, JSON.stringify(ROWS), ...small].map((text) => save(text, ".json"));
  expect(await read(paths).aggregate({ rows: count() }).toArray()).toEqual([{ rows: 4022 }]);
});

test("lines are passed over around an array and in it", async () => {
  const { read, save } = await setUp();
  const text = `Export\n# "{\n[\n${`{"n":1},\n# "}${"x".repeat(200)}\n`.repeat(2000)}{"n":0.5}\n]\n# }\nEnd\n`;
  const query = read(save(text, ".json"), { skipRows: 1, footerRows: 1, comment: "#" });
  expect(await query.aggregate({ n: sum("n") }).toArray()).toEqual([{ n: 2000.5 }]);
});

test("an object around the array is one row, and an error says so where that is too large", async () => {
  const { read, save, expectEmpty } = await setUp({ memoryLimit: "1MiB" });
  const query = read(save(JSON.stringify({ data: ROWS }, null, 2), ".json"));
  await expectRefusal(query, "a JSON object is one row, with all the arrays in it", "MEMORY_LIMIT");
  expectEmpty();
});
