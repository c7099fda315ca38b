import { expect, test } from "vitest";
import { col } from "../../../../src/index.ts";
import { beyondSample, expectRefusal, piecesOf, setUp, valuesOf } from "../../../support/csv.ts";
import { rowsWithStats } from "../../../support/engine.ts";

const PAD = "x".repeat(200);
const asText = (query) => query.select({ p: col("p").cast("string") });

test.each([
  [
    ["a;p;q\nx;1.250;0.5\n", "a;p;q\ny;2,5;0,5\n"],
    [1.25, 2.5],
  ],
  [["p;q\n1.299;1.499,50\n"], [1299]],
  [["p;q\n1,299;2.5\n"], [1299]],
  [["p;q\n1,299;2,5\n"], [1.299]],
  [["p\tq\n1.299\t2,5\n1.234.567\t1\n"], [1299, 1_234_567]],
  [["p\tq\n1.200\t1\n7\t1\n"], ["1.200", "7"]],
  [["p\tq\n1.200\t0.5\n7\t1\n"], [1.2, 7]],
  [["p\tq\n1.125\t1\n7\t1\n"], [1.125, 7]],
  [["p\tq\n1.200\t1\n7.000\t1\n"], [1.2, 7]],
  [["p\tq\n1.200\t1\n7\t1\n"], [1200, 7], { decimalSeparator: "," }],
  [["p;q\n1 299;1 499,50\n"], [1299]],
  [
    ["p;q\n1.250;1\n", "p;q\n2;0,5\n"],
    [1250, 2],
  ],
  [
    ["p,q\n1.250,1\n", "p;q\n2,5;1\n"],
    [1.25, 2.5],
  ],
  [
    ["p;q\n1.250;1\n", "p;q\n2;0,5\n", "p;q\n3;0.5\n"],
    ["1.250", "2", "3"],
  ],
  [["p;q;r\n1.250;0,5;0.5\n"], ["1.250"]],
  [['p,q\n1.299,"1.499,50"\n'], ["1.299"]],
  [["p;q\n192.168.100.200;2,5\n"], ["192.168.100.200"]],
  [["p;q\n612 345 678;1.499,50\n"], ["612 345 678"]],
  [["p,q\n0.15000000000000000D+03,1\n"], [150]],
  [["p;q\n1.250;0.5\n"], [1250], { decimalSeparator: "," }],
  [['p,q\n"1,5",1\n'], [1.5], { decimalSeparator: "," }],
  [["p\n1,5\n"], [1.5], { decimalSeparator: "," }],
  [["p;q\n1.250;1\n"], [1.25], { decimalSeparator: "." }],
  [["p;q\n1.000;2,5\n"], [1000], { schema: { p: "int64" } }],
])("reads the numbers of %j as %j", async (contents, values, options = {}) => {
  const { read, save } = await setUp();
  const query = read(
    contents.map((content) => save(content)),
    options,
  );
  expect((await valuesOf(query.select("p"))).flat()).toEqual(values);
  expect((await query.toArray()).map(({ p }) => p)).toEqual(values);
});

test.each([
  [["p,to\n03/04/2026,25/04/2026\n"], ["2026-04-03"]],
  [["p,to\n03/04/2026,04/25/2026 1:00 PM\n"], ["2026-03-04"]],
  [
    ["p\n03/04/2026\n25/04/2026\n", "p\n03/04/2026\n04/25/2026\n"],
    ["2026-04-03", "2026-04-25", "2026-03-04", "2026-04-25"],
  ],
  [
    ["p\n03/04/2026\n", "p,to\n,04/25/2026\n"],
    ["2026-03-04", null],
  ],
  [["p,a,b\n03/04/2026,25/04/2026,04/25/2026\n"], ["03/04/2026"]],
  [["p,to\n03/04/2026,25/04/2026\n"], ["2026-03-04"], { dateFormat: { p: "MM/DD/YYYY" } }],
  [["p,to\n03/04/2026,25/04/2026\n"], ["2026-04-03"], { dateFormat: { to: "DD/MM/YYYY" } }],
  [["p,to\n03/04/2026,25/04/2026\n"], ["2026-04-03"], { schema: { p: "date" } }],
])("reads the dates of %j as %j", async (contents, values, options = {}) => {
  const { read, save } = await setUp();
  const query = read(
    contents.map((content) => save(content)),
    options,
  );
  expect((await valuesOf(asText(query))).flat()).toEqual(values);
});

test.each([
  ["1.250;1", "1.250;2,5", "1250"],
  ["1.250\t1", "1.250\t2,5", "1250"],
  ["7\t1", "1.250\t1", "1.250"],
  ["1.250,1", '1.250,"2,5"', "1.250"],
  ["1.250;2,5", "1.250;n/a", "1.250"],
  ["1;1", "1.250;2,5", "1250"],
  ["03/04/2026;01/01/2026", "03/04/2026;04/25/2026", "2026-03-04"],
  ["03/04/2026;", "03/04/2026;25/04/2026", "2026-04-03", { schema: { p: "date" } }],
  ["1.250;1", "1.250;2,5", "1250.00", { schema: { p: "decimal(9,2)" } }],
])(
  "after rows of %j, %j counts for a query that does not use its column",
  async (early, late, last, options = {}) => {
    const { csv, expectEmpty } = await setUp();
    const mark = /[;\t]/.exec(early)?.[0] ?? ",";
    const content = `p${mark}q${mark}r\n${beyondSample(early + mark + PAD)}${late}${mark}\n`;
    const query = asText(csv(content, options));
    expect((await query.toArray()).at(-1).p).toBe(last);
    expect((await rowsWithStats(query)).rows.at(-1).p).toBe(last);
    expectEmpty();
  },
);

test("a late whole number makes 1.250 ambiguous, and the error names the option", async () => {
  const { csv } = await setUp();
  const query = csv(`p\tr\n${beyondSample(`1.250\t${PAD}`)}7\t\n`);
  expect((await query.toArray())[0].p).toBe("1.250");
  await expectRefusal(
    query.select({ p: col("p").mul(2) }),
    /"7" on line .*decimalSeparator/,
    "INVALID_QUERY",
  );
});

test("a late fraction is read by its own file's late signs", async () => {
  const { read, save } = await setUp();
  const second = save(`p;q;r\n${beyondSample(`1;1;${PAD}`)}1.250;2,5;\n`);
  const rows = await read([save("p;q;r\n0.5;1;\n"), second])
    .select("p")
    .toArray();
  expect([rows[0].p, rows.at(-1).p]).toEqual([0.5, 1250]);
});

test("a stream names the option when a late value belies its first rows", async () => {
  const { from } = await setUp();
  const early = `p\tq\tr\n${beyondSample(`1.250\t1\t${PAD}`).repeat(4)}`;
  const stream = (late) =>
    from(piecesOf(`${early}1.250\t${late}\t\n`, 50_000), { format: "tsv" }).select("p");
  await expectRefusal(stream("2,5"), /"2,5" has another decimal mark .*decimalSeparator/);
  expect((await stream("2.5").toArray()).at(-1)).toEqual({ p: 1.25 });
});
