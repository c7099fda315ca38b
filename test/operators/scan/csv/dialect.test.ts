import fc from "fast-check";
import { expect, test } from "vitest";
import { count } from "../../../../src/index.ts";
import { beyondSample, expectRefusal, formsOf, setUp, valuesOf } from "../../../support/csv.ts";

const TABLE = [
  { a: 1, b: "x" },
  { a: 2, b: "y" },
];

test.each([
  ['p,q\n"open\n\r\na,b\n1,x\n2,y\n', { skipRows: 3 }],
  ['a,b\r\n1,x\r\n2,y\r\n\r\n"the\r\nend\r\n\r\n,\r\n', { footerRows: 3 }],
  ["é\ra,b\r1,x\r2,y\r3,z", { skipRows: 1, footerRows: 1 }],
  ['#c,"d\na,b\n# 1,"2\r\n1,x\n#\n2,y\n# end', { comment: "#" }],
  ["§§ note\na;b\n1;x\n§§ 1;2\n2;y\n", { comment: "§§" }],
  ["'a','b'\n'1','x'\n2,'y'\n", { quote: "'" }],
  [",\na,b\n1,x\n,\n2,y\n , \n,,,\n,", {}],
  ["a\tb\n\t\n1\tx\n2\ty\n\t\n", {}],
])("passes over what is not the table in %j with %j", async (content, options) => {
  const engine = await setUp();
  for (const query of formsOf(engine, content, options)) expect(await query.toArray()).toEqual(TABLE);
  const twice = engine.read([engine.save(content), engine.save(content)], options);
  expect(await twice.toArray()).toEqual([...TABLE, ...TABLE]);
  expect(await twice.limit(3).toArray()).toEqual([...TABLE, TABLE[0]]);
  engine.expectEmpty();
});

test.each([
  [String.raw`1,"a \"b\" c\\"`, { escape: "\\" }, 'a "b" c\\'],
  [String.raw`1,"C:\dir, ""x"""`, { escape: "\\" }, 'C:\\dir, "x"'],
  ["1,'it''s, \"so\"'", { quote: "'" }, 'it\'s, "so"'],
  ["1,'''=1'", { quote: "'" }, "=1"],
  ['1,"Untitled', { quote: "" }, '"Untitled'],
  ['1,"x\n# y"', { comment: "#" }, "x\n# y"],
  ["1,'=1+2", {}, "=1+2"],
  ["1,''=1+2", {}, "'=1+2"],
  ["1,'+1 555", {}, "'+1 555"],
  ["1,'=1+2", { escapeFormulas: false }, "'=1+2"],
  [',""', {}, ""],
])("reads the field of %j with %j", async (row, options, value) => {
  for (const query of formsOf(await setUp(), `a,b\n${row}\n2,y\n`, options))
    expect(await valuesOf(query.select("b"))).toEqual([[value], ["y"]]);
});

test("takes the apostrophe off a name, and keeps empty rows when asked", async () => {
  const { csv } = await setUp();
  expect(await csv("'=a,'b\n1,2\n").toArray()).toEqual([{ "=a": 1, "'b": 2 }]);
  expect(await csv("'=a,b\n1,2\n", { escapeFormulas: false }).toArray()).toEqual([{ "'=a": 1, b: 2 }]);
  expect(await valuesOf(csv("a,b\n,\n1,2\n", { keepEmptyRows: true }))).toEqual([
    [null, null],
    [1, 2],
  ]);
});

test.each([
  [String.raw`1,"a \"b\" c"`, /line 1: .*\{ escape: "\\\\" \}/],
  ['a\tb\n1\t"a \\"b\\" c"\n', /line 2: .*escape/],
  ['a\tb\n1\t"Untitled\n2\ty\n', /line 2: .*\{ quote: "" \}/],
  ['a\tb\n"Untitled\t1\n"Hi" there\t2\n', /line 2: .*\{ quote: "" \}/],
  ["a,b,c\n1,2,3\n\n(1 row)\n", /line 4: .*footerRows/],
  ["name\nann\n\n(1 row)\n", /line 4: .*footerRows/],
  ["a|b\n1|x\n(1 row)\n", /line 3: .*footerRows/],
  ["a,b\n1,2\n# note\n3,4\n", /line 3: .*\{ comment: "#" \}/],
  ["a,b\n1,'x,y'\n2,z\n", /line 2: .*\{ quote: "'" \}/],
])("names the option that %j needs", async (content, message) => {
  for (const query of formsOf(await setUp(), content)) await expectRefusal(query, message);
});

test.each([
  ['1\t"Untitled\n2\tb\n3\t12"\n', 3],
  ['x\t"Untitled\r\n\r\ny\t12"\r\n', 2],
  ['"Untitled\tx\ny\tb\nend"\tz\n', 3],
  ['x\t"\ny\t"\n', 2],
  ['1\t"Hello,\n2\tworld"\n', 2],
])("asks whether the quotes of %j are text, as they enclose whole rows", async (lines, rows) => {
  const engine = await setUp();
  const content = `a\tb\nx\ty\n${lines}x\ty\n`;
  for (const query of formsOf(engine, content)) await expectRefusal(query, /line 3: .*\{ quote: "" \}/);
  expect(await engine.csv(content, { quote: "" }).toArray()).toHaveLength(rows + 2);
  expect(await engine.csv(content, { quote: '"' }).toArray()).toHaveLength(3);
});

test("reads the line breaks and tabs of a quoted field that are no rows", async () => {
  const values = ["a\nb", "a\nb\nsize 12", "a\tb\nc", "a\nb\tc", 'a"\n2\tb\n3\tc'];
  const content = `n\ts\n${values.map((value) => `1\t"${value.replaceAll('"', '""')}"\n`).join("")}`;
  for (const query of formsOf(await setUp(), content))
    expect(await valuesOf(query)).toEqual(values.map((value) => [1, value]));
});

test("passes over margins that are longer than a sample and a chunk, and counts their lines", async () => {
  const { csv, expectEmpty } = await setUp();
  const margin = beyondSample(`"é${"x".repeat(60)}\r`);
  const lines = margin.split("\n").length - 1;
  const options = { skipRows: lines, footerRows: lines };
  expect(await csv(`${margin}a,b\n1,x\n2,y\n${margin}`, options).toArray()).toEqual(TABLE);
  await expectRefusal(csv(`${margin}a,b\n1,x\n2\n${margin}`, options), new RegExp(`line ${lines + 3}:`));
  expect(await csv(`${margin.replaceAll('"', "#")}a,b\n1,x\n2,y\n`, { comment: "#" }).toArray()).toEqual(
    TABLE,
  );
  expect(await csv("a,b\n1,x\n", { skipRows: 9 }).aggregate({ n: count() }).toArray()).toEqual([{ n: 0 }]);
  expect(await csv("a,b\n1,x\n", { footerRows: 1 }).toArray()).toEqual([]);
  expectEmpty();
});

test("reads every option wherever the chunks end, on workers too", async () => {
  const engine = await setUp({ memoryLimit: "400KiB", threads: 2 });
  const text = fc.string({ unit: fc.constantFrom(..."ab,'\\/\n\ré"), minLength: 1, maxLength: 30 });
  const filler = fc.constantFrom("", "", "", "// 'c,'\r\n", ",\n", "\n");
  const rows = fc.sample(fc.tuple(text, filler), { seed: 1, numRuns: 6000 });
  const lines = rows.map(([s, before], n) => `${before}${n},'${s.replace(/['\\]/g, "\\$&")}'\r\n`);
  const content = `'title\nn,s\n${lines.join("")}'end\nof it\n`;
  const options = { skipRows: 1, footerRows: 2, comment: "//", quote: "'", escape: "\\" };
  const expected = JSON.stringify(rows.map(([s], n) => ({ n, s })));
  for (const query of formsOf(engine, content, options, 1009))
    expect(JSON.stringify(await engine.whileShrinking(query.toArray())) === expected).toBe(true);
  engine.expectEmpty();
});

test.each([
  { skipRows: -1 },
  { footerRows: "1" },
  { comment: "" },
  { quote: "''" },
  { escape: "\\", quote: "" },
  { decimalSeparator: " " },
  { dateFormat: { a: "DD" } },
  { keepEmptyRows: 1 },
])("refuses %j", async (options) => {
  const { csv } = await setUp();
  expect(() => csv("a\n", options)).toThrow(Object.keys(options)[0]);
});
