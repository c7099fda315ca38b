import { describe, expect, test } from "vitest";
import { avg, col, sum } from "../../../src/index.ts";
import { setUp } from "../../support/csv.ts";

const messageOf = async (work) =>
  (
    await work.then(
      () => new Error("it did not fail"),
      (error) => error,
    )
  ).message;
const rowsOf = (length, row) => Array.from({ length }, (_, index) => row(index + 1)).join("");

describe.each([
  [".csv", `n,name,x\n${rowsOf(50, (row) => `1,bolt,${row === 41 ? "#N/A" : row}\n`)}`, /nullValues/],
  [
    ".ndjson",
    rowsOf(50, (line) => `{"n":1,"name":"bolt","x":${line === 42 ? '"#N/A"' : line}}\n`),
    /TRY_CAST/,
  ],
])("a column of numbers in %s with #N/A on line 42", (extension, text, remedy) => {
  async function open() {
    const engine = await setUp();
    const path = engine.save(text, extension);
    const expectReason = (message) => {
      for (const part of ["#N/A", path, "line 42"]) expect(message).toContain(part);
      expect(message).toMatch(remedy);
      expect(message).not.toContain("bolt");
    };
    return { ...engine, path, table: engine.read(path), expectReason };
  }

  test("is explained wherever the builder needs a number", async () => {
    const { table, from, expectReason, expectEmpty } = await open();
    const numbers = from([{ x: 1 }]);
    const asNumber = col("x").cast("int64");
    for (const query of [
      table.aggregate({ y: sum("x") }),
      table
        .rename({ x: "z" })
        .groupBy("name")
        .aggregate({ y: avg("z") }),
      table.select({ y: col("x").mul(2) }),
      table.filter(col("name").eq("a").and(col("x").gt(1))),
      table.join(numbers, { on: "x" }),
      numbers.unionAll(table),
      table.select({ y: asNumber }),
      table.filter(asNumber.gt(1)).sort("n"),
      table.aggregate({ y: sum(asNumber) }),
      table.select({ x: asNumber }).join(numbers, { on: "x" }),
      numbers.unionAll(table.select({ x: asNumber })).distinct(),
    ]) {
      expectReason(await messageOf(query.toArray()));
    }
    expectReason(await messageOf(table.select({ y: asNumber }).rows()[Symbol.asyncIterator]().next()));
    expectEmpty();
  });

  test("is explained in SQL, above the caret", async () => {
    const { sql, path, expectReason } = await open();
    for (const term of ["sum(x)", "x + 1", "x in (1, 2)", "name || round(x)", "x in (select 1)"]) {
      const [problem, line, caret] = (await messageOf(sql(`select ${term} from '${path}'`).toArray())).split(
        "\n",
      );
      expectReason(problem);
      expect([line, caret]).toEqual([expect.stringContaining(term), expect.stringMatching(/^ +\^$/)]);
    }
    expectReason(
      await messageOf(sql(`select sum(y::int) from (select trim(x) as y from '${path}')`).toArray()),
    );
  });

  test("is left out of an error that is not about it", async () => {
    const { sql, read, path } = await open();
    expect(await messageOf(sql(`select x || upper(n) from '${path}'`).toArray())).not.toContain("#N/A");
    const given = read(path, { schema: { x: "string" } });
    expect(await messageOf(given.aggregate({ y: sum("x") }).toArray())).not.toContain("#N/A");
  });
});

describe("NDJSON", () => {
  const late = `{"e":{"code":1,"at":"2026-01-02"},"pad":"${"x".repeat(200)}"}\r\n\n`.repeat(1500);

  test.each([
    [
      "e.code",
      ['{"e":{"code":1}}\n{"e":"timeout"}\n{"e":{"code":2}}'],
      /"timeout" on line 2 of \S+0.ndjson, beside an object/,
    ],
    ["e.code", ['{"e":{"code":1}}\n{"e":[1]}'], /an array on line 2 of \S+/],
    ["sum(x)", ['{"x":"-"}\n{"x":1}'], /"-" on line 1 of \S+, beside 1 on line 2 of \S+/],
    ["sum(x)", ['{"x":1.5}\n{"x":1e400}'], /1e400 on line 2 of \S+.*\{ schema: \{ "x": "float64" \} \}/],
    ["sum(x)", ['{"x":null}\n{"x":"12"}'], /"12" on line 2 of \S+.*\{ schema: \{ "x": "int64" \} \}/],
    ["d - 1", ['{"d":"2026-01-02"}'], /line 1.*\{ schema: \{ "d": "date" \} \}/],
    ["upper(e.code) || e.at + 1", [`${late}{"e":{"code":"?"}}`], /"e.at" .*"2026-01-02" on line 1 of \S+/],
    [
      "e.code.x",
      [late, `${late}{"e":{"code":"?"}}`],
      /"e.code" .*"\?" on line 3001 of \S+1.ndjson, beside 1 on/,
    ],
  ])("%s: %#", async (term, texts, reason) => {
    const { sql, read, save } = await setUp();
    const t = read(texts.map((text) => save(text, ".ndjson")));
    expect(await messageOf(sql(`select ${term} from t`, [], { t }).toArray())).toMatch(reason);
  });
});
