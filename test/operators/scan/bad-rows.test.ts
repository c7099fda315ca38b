import { expect, test } from "vitest";
import { expectRefusal, formsOf, setUp, valuesOf } from "../../support/csv.ts";

const json = { format: "ndjson" };
const INT = { schema: { a: "int32" } };

// biome-ignore format: a case on each line
test.each([
  ["ragged rows", "a,b\n1,2\n3\n4,5,6\n7,8", {}, [[1, 2], [7, 8]], [3, 4]],
  ["a quote that never closes", 'a,b\n1,"x\n2,3\n', {}, [[2, 3]], [2]],
  ["a stray before sound quotes", 'a,b\r\n1,"x\r\n2,"y"\r\n3,"p\r\nq"\r\n4,"a"b\r\n', {}, [[2, "y"], [3, "p\r\nq"]], [2, 6]],
  ["a ragged row of several lines", 'a,b\n5,"m\nn",7\n6,z\n', {}, [[6, "z"]], [2]],
  ["two strays in different columns", 'a,b,c\n1,"x,3\n2,y,3\n3,y,12"\n', {}, [[2, "y", "3"], [3, "y", '12"']], [2]],
  ["two strays between tabs", 'a\tb\n1\t"x\n2\ty\n3\t12"\n', {}, [[2, "y"], [3, '12"']], [2]],
  ["a bad first row with no header", "1,2\n3,4,5\n6,7,8\n", {}, [[3, 4, 5], [6, 7, 8]], [1]],
  ["a title and trailing delimiters", "Title\n\na,b\n1,2,\nx\n4,5,\n", {}, [[1, 2], [4, 5]], [5]],
  ["a title right above the header", "Title\na,b\n1,2\nx,y,z\n3,4\n", {}, [[1, 2], [3, 4]], [4]],
  ["bytes that are not UTF-8", "a,b\n1,x\n3,\xe9\n\xfd,\xfe\n5,z\n", {}, [[1, "x"], [5, "z"]], [3, 4]],
  ["a misfit, whose other values shape nothing", "a,b\n1,2\nno,x\n", INT, [[1, 2]], [3]],
  ["misfits among the nulls of one column", 'a\n1\n\n"x\n\ny"\nz\n2\n', INT, [[1], [null], [2]], [4, 7]],
  ["misfits among local spellings", "a;b\n1,5;31/12/2020\nz;01/02/2020\n2,5;no\n3;02/03/2020\n", { schema: { a: "float64", b: "date" } }, [[1.5, "2020-12-31"], [3, "2020-03-02"]], [3, 4]],
  ["a long row beside padded ones", "a,b\n1\n2,3,4\n5,6\n", { padRows: true }, [[1, null], [5, 6]], [3]],
  ["short rows with no header", "1\n2,3\n", { padRows: true, onBadRow: "error" }, [[1, null], [2, 3]], []],
  ["lines that are not JSON", '[INFO] x\n{"a":1}\n{"a":"s","z":\n{"a":"\\ud800"}\n{"a":"\xe9"}\n{"a":3}\n5', json, [[1], [3]], [1, 3, 4, 5, 7]],
  ["misfits of JSON", '{"a":"x","b":"s"}\n{"a":1,"b":2}\n{"a":1.5}\n', { ...json, ...INT }, [[1, 2]], [1, 3]],
  ["elements of an array", '[{"a":"x"},null,\n{"a":1},"s",\n{"a":2},{"a":[]}]', { ...json, ...INT }, [[1], [2]], [1, 1, 2, 3]],
  ["objects over several lines", '{\n"a":"x"\n}\n{\n"a":1\n}\n', { ...json, ...INT }, [[1]], [1]],
])("%s", async (_, text, options, rows, lines) => {
  const engine = await setUp();
  const seen = [];
  const onBadRow = ({ line }) => seen.push(line);
  for (const query of formsOf(engine, Buffer.from(text, "latin1"), { onBadRow, ...options })) {
    expect(JSON.stringify(await valuesOf(query))).toBe(JSON.stringify(rows));
    expect(seen.splice(0)).toEqual(lines);
  }
});

test("the function is told where and why, and of nothing beyond a limit", async () => {
  const { read, save } = await setUp();
  const file = save("a,b\n1,2\nx,y\n3,4\n5\n6,7\n");
  const seen = [];
  await read(file, { ...INT, onBadRow: (row) => seen.push(row) })
    .select("b")
    .limit(2)
    .toArray();
  expect(seen).toEqual([{ file, line: 3, text: "x,y", reason: '"x" in column "a" does not fit int32' }]);
});

test("the function's error is the query's", async () => {
  const { csv } = await setUp();
  const error = new Error("too dirty");
  await expect(csv("a,b\n1,2\n3\n", { onBadRow: () => Promise.reject(error) }).toArray()).rejects.toBe(error);
});

test("errors name the options, and what cannot be skipped soundly is refused", async () => {
  const { csv } = await setUp();
  const skip = { onBadRow: "skip" };
  await expectRefusal(csv("a,b\n1,2\n3\n"), /line 3.*padRows.*onBadRow/);
  await expectRefusal(csv("a\nx\n", INT), /line 2.*onBadRow/);
  await expectRefusal(csv('{"a":1}\nx\n', json), /line 2.*onBadRow/);
  await expectRefusal(csv("a,b\nx,2\ny,3,4\nTotal,5\n", skip), /line 4.*footerRows/);
  await expectRefusal(csv("a\n01/02/2020\n", { ...skip, schema: { a: "date" } }), /dateFormat/);
  await expectRefusal(csv(Buffer.from("a,\xe9\n1,2\n", "latin1"), skip), /line 1.*encoding/);
  await expectRefusal(csv('[{"a":1},{"a":,},{"a":2}]', { ...json, ...skip }), /not valid JSON/);
  expect(() => csv("a\n", { onBadRow: "ignore" })).toThrow(/onBadRow/);
});
