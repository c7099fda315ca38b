import { Readable } from "node:stream";
import { describe, expect, test } from "vitest";
import { count, sum } from "../../../src/index.ts";
import { setUp, typesOf, valuesOf } from "../../support/csv.ts";

const linesOf = (values) => values.map((value) => `{"v":${value}}\n`).join("");
/** Longer than the sample. */
const early = (keys) => `{${keys},"pad":"${"x".repeat(200)}"}\n`.repeat(1500);

async function open() {
  const engine = await setUp();
  const files = (texts, options) =>
    engine.read(
      texts.map((text) => engine.save(text, ".ndjson")),
      options,
    );
  return { ...engine, files, file: (text) => files([text]) };
}

describe("floats", () => {
  test.each([
    [[1.5, Number.NaN, Infinity, -Infinity, null], "float64"],
    [[Number.NaN, Number.NaN], "float64"],
    [[-Infinity, 1, 2], "float64"],
    [[1, -0, 2 ** 53, 1e21], "float64"],
    [[[1, Number.NaN], [Infinity]], "list<float64>"],
    [[{ x: Number.NaN }, { x: 0.5 }], "struct<x:float64>"],
    [["NaN", "Nancy", "Infinity"], "string"],
    [["nan", "inf", "+Infinity", "NaN "], "string"],
  ])("%j come back from NDJSON as %s", async (values, type) => {
    const { from, read, save } = await open();
    const [rows, path] = [values.map((v) => ({ v })), save("", ".ndjson")];
    await from(rows).write(path);
    expect(await typesOf(read(path))).toEqual([type]);
    expect(await read(path).toArray()).toEqual(rows);
  });

  test.each([
    ["1.5", '"NaN"', [1.5, Number.NaN]],
    ["1", '"-Infinity"', [1, -Infinity]],
    ['"NaN"', '"none"', ["NaN", "none"]],
    ['"NaN"', '"1.5"', ["NaN", "1.5"]],
    ["9007199254740993", '"NaN"', ["9007199254740993", "NaN"]],
  ])("%s and a late %s", async (first, last, values) => {
    const { file } = await open();
    const found = await valuesOf(file(early(`"v":${first}`) + linesOf([last])).select("v"));
    expect([found[0], found.at(-1)].flat()).toEqual(values);
  });

  test("a one-shot stream of floats may have a late NaN", async () => {
    const { from } = await open();
    const stream = Readable.from([early('"v":0.5').repeat(4), linesOf(['"NaN"'])]);
    expect((await from(stream, { format: "ndjson" }).select("v").toArray()).at(-1)).toEqual({
      v: Number.NaN,
    });
  });

  test("may have all 17 digits, early or late", async () => {
    const { file } = await open();
    const long = [
      "0.10000000000000001",
      "2.5000000000000001e-40",
      "1.0000000000000001E+300",
      "-3.2999999999999998",
    ];
    for (const before of ["", early('"v":0.5')]) {
      const query = file(before + linesOf(long)).select("v");
      expect(await typesOf(query)).toEqual(["float64"]);
      expect((await valuesOf(query)).slice(-4).flat()).toEqual(long.map(Number));
    }
  });
});

describe("keys in another case", () => {
  test("are one column across files, and two within one", async () => {
    const { files } = await open();
    expect(await files(['{"Id":1,"Größe":5}', '{"id":2,"GRÖßE":7}', '{"ID":3,"Id":4}']).toArray()).toEqual([
      { Id: 1, Größe: 5, ID: null },
      { Id: 2, Größe: 7, ID: null },
      { Id: 4, Größe: null, ID: 3 },
    ]);
  });

  test.each([
    ["amount", "AMOUNT"],
    ["сумма", "Сумма"],
  ])("%s is found as %s beyond the sample, whatever the query reads", async (name, key) => {
    const { files, expectEmpty } = await open();
    const texts = (value) => [early(`"${name}":${value}`), `${early('"n":1')}{"${key}":${value}}\n`];
    expect(
      await files(texts(2))
        .aggregate({ sum: sum(name) })
        .toArray(),
    ).toEqual([{ sum: 3002 }]);
    for (const query of [files(texts('"a"')), files(texts('"a"'), { schema: { [name]: "string" } })]) {
      const rows = [];
      for await (const row of query.select(name).rows()) rows.push(row);
      expect(rows.at(-1)).toEqual({ [name]: "a" });
      expect((await query.schema()).map(({ name }) => name)).toEqual([name, "pad", "n"]);
    }
    expectEmpty();
  });

  test("stay apart where a file has the other one too, however late", async () => {
    const { files } = await open();
    const query = files(['{"id":1}', `${early('"ID":2')}{"id":3}`]);
    expect(await query.aggregate({ sum: sum("id") }).toArray()).toEqual([{ sum: 4 }]);
    expect(await query.aggregate({ n: count("ID") }).toArray()).toEqual([{ n: 1500 }]);
  });

  test("take the type that schema gives", async () => {
    const { files } = await open();
    const query = files(['{"ZIP":"1"}', '{"zip":2}'], { schema: { zip: "int32" } });
    expect(await query.toArray()).toEqual([{ zip: 1 }, { zip: 2 }]);
  });

  test("leave a key that is not read free to come twice", async () => {
    const { files } = await open();
    const query = files([early('"id":1'), '{"ab":1,"ab":2,"id":5}', '{"id":1}']);
    expect(await query.aggregate({ sum: sum("id") }).toArray()).toEqual([{ sum: 1506 }]);
    const twice = files([early('"id":1,"ab":1,"ab":2'), '{"id":5}']);
    expect(await twice.aggregate({ sum: sum("id") }).toArray()).toEqual([{ sum: 1505 }]);
  });
});
