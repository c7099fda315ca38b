import { describe, expect, test } from "vitest";
import { failure, INTEGERS, piecesOf, setUp, typesOf, valuesOf } from "../../../support/csv.ts";

describe("inference", () => {
  const at = (text) => new Date(text);

  test.each([
    [["1", "-9007199254740991", '""'], "int64", [1, -9007199254740991, null]],
    [["1", "02134"], "string"],
    [["1", "+15551234567"], "string"],
    [["+1,5", "2,5"], "string"],
    [["1", "9223372036854775808"], "decimal(38,0)"],
    [["1", "9".repeat(39)], "string"],
    [["0.5", "9007199254740993"], "decimal(38,1)", ["0.5", "9007199254740993.0"]],
    [
      ["0.30000000000000004", "1e-300", "-0", "NaN", "-inf"],
      "float64",
      [0.30000000000000004, 1e-300, -0, Number.NaN, -Infinity],
    ],
    [["1.5", "1e999"], "string"],
    [["TRUE", "false"], "bool", [true, false]],
    [["1,5", "1.234,25"], "float64", [1.5, 1234.25]],
    [["−3", "2"], "int64", [-3, 2]],
    [["1,234.5", "2"], "float64", [1234.5, 2]],
    [["1,234", "5,678"], "string"],
    [["1.234", "5.678"], "string"],
    [["192.168.100.200"], "string"],
    [["03/04/2026", "05/06/2026"], "string"],
    [["2026-02-28", "2026-02-30"], "string"],
    [["4 Novembers 2026"], "string"],
    [["4 Septembex 2026"], "string"],
    [["2026-03-04 10:00:00", "2026-03-04 10:00:00Z"], "string"],
    [["2026-03-04T10:00:00+02:00"], "timestamp", [at("2026-03-04T08:00:00Z")]],
    [["3/14/2026 1:05 PM", "3/4/2026"], "timestamp", [at("2026-03-14T13:05:00Z"), at("2026-03-04")]],
  ])("reads %j as %s", async (cells, type, values = cells) => {
    const { csv } = await setUp();
    const query = csv(`v;w\n${cells.map((cell) => `${cell};x\n`).join("")}`).select("v");
    expect(await typesOf(query)).toEqual([type]);
    expect((await valuesOf(query)).flat()).toEqual(values);
  });

  test.each([
    [["04.03.2026", "13.03.2026"], {}],
    [["4 Mar 2026", "March 13, 2026"], {}],
    [["2026/3/4", "13-Mar-2026"], {}],
    [["3/4/26", "3/13/26"], { dateFormat: "%m/%d/%y" }],
    [["20260304", "20260313"], { dateFormat: "YYYYMMDD" }],
  ])("reads the dates %j", async (cells, options) => {
    const { csv } = await setUp();
    const dates = (texts, readOptions) => csv(`d\n"${texts.join('"\n"')}"\n`, readOptions);
    expect(await typesOf(dates(cells, options))).toEqual(["date"]);
    expect(await dates(cells, options).toArray()).toEqual(
      await dates(["2026-03-04", "2026-03-13"]).toArray(),
    );
  });

  test("keeps nanoseconds", async () => {
    const { csv } = await setUp();
    const table = await csv("t\n1970-01-01 00:00:01.000000001\n").toTable();
    expect([...table.getChildAt(0).data[0].values]).toEqual([1_000_000_001n]);
  });

  test.each([
    ["2.6", 1, 2.6, "float64"],
    ["02134", "1", "02134", "string"],
  ])("keeps a late %s, or names the schema that a stream needs", async (late, second, last, type) => {
    const { csv, from, expectEmpty } = await setUp();
    const content = `${INTEGERS}${late},y\n`;
    for (const query of [csv(content), from(() => piecesOf(content, 5000), { format: "csv" })]) {
      const rows = await query.select("n").toArray();
      expect([rows.length, rows[1].n, rows.at(-1).n]).toEqual([50_001, second, last]);
    }
    const message = new RegExp(`line 50002: "${late}" .*\\{ schema: \\{ "n": "${type}" \\} \\}`);
    await expect(from(piecesOf(content, 5000), { format: "csv" }).analyze()).rejects.toMatchObject(
      failure("INVALID_INPUT", message),
    );
    expectEmpty();
  });

  test("lets a late value settle dates and an empty column", async () => {
    const { csv } = await setUp();
    const content = `d,n,s\n${"03/04/2026,,x\n".repeat(20_000)}13/04/2026,7,€\n`;
    const [first] = await csv(content).sort("n").limit(1).toArray();
    expect(first).toEqual((await csv("d,n,s\n2026-04-13,7,€\n").toArray())[0]);
  });

  test("is not troubled by rows past a limit, and stops an endless stream", async () => {
    const { csv, from, expectEmpty } = await setUp();
    expect(await valuesOf(csv("a,b\n1,2\n3\n").limit(1))).toEqual([[1, 2]]);
    expect((await csv(`${INTEGERS}02134,y\n"`).limit(50_000).toArray()).at(-1).n).toBe(49_999);
    function* endless() {
      for (;;) yield "1,2\n".repeat(1000);
    }
    expect(await valuesOf(from(endless(), { format: "csv" }).limit(1))).toEqual([[1, 2]]);
    expectEmpty();
  });
});
