import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { failure, INTEGERS, piecesOf, setUp, valuesOf } from "../../../support/csv.ts";

describe("layout", () => {
  const PEOPLE = [
    { name: "Zoë", age: 31 },
    { name: "Al", age: 4 },
  ];
  const PLAIN = "name,age\nZoë,31\nAl,4\n";

  test.each([
    ["no last line end", PLAIN.trim()],
    ["CRLF", PLAIN.replaceAll("\n", "\r\n")],
    ["CR", PLAIN.replaceAll("\n", "\r")],
    ["blank lines", "\n\nname,age\n\nZoë,31\n  \nAl,4\n\n"],
    ["semicolons", PLAIN.replaceAll(",", ";")],
    ["tabs", PLAIN.replaceAll(",", "\t")],
    ["bars", PLAIN.replaceAll(",", "|")],
    ["a sep= line", `sep=:\n${PLAIN.replaceAll(",", ":")}`],
    ["a title", `People\n${PLAIN}`],
    ["a title as Excel pads it", `People,\n,\n${PLAIN}`],
    ["comments", `# made today\n# by hand\n${PLAIN}`],
    ["comments that hold delimiters", `# made today, by hand\n# a, b, c\n${PLAIN}`],
    ["trailing delimiters", PLAIN.replaceAll("\n", ",\n")],
    ["trailing delimiters below the header", "name,age\nZoë,31,\nAl,4,\n"],
    ["quotes and padding", '"name", "age"\n"Zoë", "31"\n"Al" , 4 \n'],
    ["a space after each comma", PLAIN.replaceAll(",", ", ")],
    ["a byte-order mark", `\ufeff${PLAIN}`],
    ["UTF-16", Buffer.from(`\ufeff${PLAIN}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\ufeff${PLAIN}`, "utf16le").swap16()],
    ["gzip in two members", Buffer.concat([gzipSync(PLAIN.slice(0, 11)), gzipSync(PLAIN.slice(11))])],
  ])("reads %s, from a file and a byte at a time", async (_, content) => {
    const { csv, from, expectEmpty } = await setUp();
    expect(await csv(content).toArray()).toEqual(PEOPLE);
    expect(await from(piecesOf(Buffer.from(content), 1), { format: "csv" }).toArray()).toEqual(PEOPLE);
    expectEmpty();
  });

  test.each([
    [
      "1,x\n2,y\n",
      {},
      [
        { column0: 1, column1: "x" },
        { column0: 2, column1: "y" },
      ],
    ],
    [
      "a,b\nc,d\n",
      { columns: ["x", "y"] },
      [
        { x: "a", y: "b" },
        { x: "c", y: "d" },
      ],
    ],
    ["a,b\nc,d\n", { columns: ["x", "y"], header: true }, [{ x: "c", y: "d" }]],
    ["a,a,,a_1\n1,2,3,4\n", {}, [{ a: 1, a_2: 2, column2: 3, a_1: 4 }]],
    ["land,2024,2025\nx,1,2\n", {}, [{ land: "x", 2024: 1, 2025: 2 }]],
    ['a\nx\n\n""\n', {}, [{ a: "x" }, { a: null }, { a: "" }]],
    ["a\nx\n\ny;z\n", {}, [{ a: "x" }, { a: null }, { a: "y;z" }]],
    ["a\n1\ny|z\n2\n", {}, [{ a: "1" }, { a: "y|z" }, { a: "2" }]],
    [
      "#id,n\nx,NA\ny,1\n",
      {},
      [
        { "#id": "x", n: "NA" },
        { "#id": "y", n: "1" },
      ],
    ],
    [
      ",n\nx,NA\ny,1\n",
      {},
      [
        { column0: "x", n: "NA" },
        { column0: "y", n: "1" },
      ],
    ],
    ["a\nx;y\nz;w\n", {}, [{ a: "x;y" }, { a: "z;w" }]],
    [
      'a,b\nNA,"NA"\n1,NA\n',
      { nullValues: ["NA"] },
      [
        { a: null, b: "NA" },
        { a: 1, b: null },
      ],
    ],
    [
      'a,b\n5" disk,"x ""y"",\r\nz"\n,\n',
      { keepEmptyRows: true },
      [
        { a: '5" disk', b: 'x "y",\r\nz' },
        { a: null, b: null },
      ],
    ],
    ['a\tb\n"Hi" there\t1\n', {}, [{ a: '"Hi" there', b: 1 }]],
    ["Who,,What,\na,b,c,d\nx,y,1,2\n", {}, [{ a: "x", b: "y", c: 1, d: 2 }]],
    ["a,1\n", { columns: ["a", "b"] }, [{ a: "a", b: 1 }]],
    [Buffer.from("a,ö\n1,2\n", "latin1"), { encoding: "latin1" }, [{ a: 1, ö: 2 }]],
    ["a,b\n", {}, []],
    ["", {}, []],
  ])("reads %j with %j", async (content, options, rows) => {
    const { csv } = await setUp();
    expect(await csv(content, options).toArray()).toEqual(rows);
  });

  test.each([
    ['a,b\n"x\ny",1\n\n1,2,3\n', /0\.csv, line 5: the row has 3 fields, not 2/],
    ["a,b\r\n1,2\r\n1\r\n", /line 3: the row has 1 field,/],
    ["a\nx\n\ny, z\n", /line 4: the row has 2 fields/],
    ["a,b\nx,NA,1\ny,2,3\nz,3,4\n", /line 2: the row has 3 fields/],
    ["a,b\n1,2,3\n4,5,6\n", /line 2: the row has 3 fields/],
    ["a,b\n1,2\n3,4,\n", /line 3: the row has 3 fields/],
    ['a,b\n1,2\n3,"x\n4,5\n', /line 3: a quote is never closed/],
    ['a,b\n1,"x\n2,"y"\n', /line 2: a quoted field is not closed/],
    [`a,b\n1,"x\n${"2,y\n".repeat(600_000)}`, /line 2: a quote is never closed/],
    [`${INTEGERS}1\n`, /line 50002: the row has 1 field/],
    [
      Buffer.concat([Buffer.from(`${INTEGERS}1,é\n`), Buffer.from("2,é\n", "latin1")]),
      /line 50003: .* not UTF-8.*encoding/,
    ],
    [Buffer.concat([Buffer.from("a,b\n2,é\n", "latin1"), Buffer.from("1,é\n")]), /line 2: .* not UTF-8/],
    [gzipSync(INTEGERS).subarray(0, -20), /gzip data is damaged or cut short/],
  ])("refuses malformed input %#", async (content, message) => {
    const { csv, expectEmpty } = await setUp();
    await expect(csv(content).analyze()).rejects.toMatchObject(failure("INVALID_INPUT", message));
    expectEmpty();
  });

  test.each([".csv", ".tsv"])("reads its own %s of one column, whatever that holds", async (extension) => {
    const { from, read, save } = await setUp();
    for (const mark of ",;|\t") {
      const rows = [null, `x${mark}y`, `1${mark}z`, "", null].map((a) => ({ a }));
      const path = save("", extension);
      await from(rows).write(path);
      expect(await read(path).toArray()).toEqual(rows);
    }
  });

  test("reads strings that are cut within a surrogate pair", async () => {
    const { from } = await setUp();
    expect(await from(piecesOf("a\n😀\n", 1), { format: "csv", encoding: "latin1" }).toArray()).toEqual([
      { a: "😀" },
    ]);
  });

  test("reads a row that is longer than a chunk", async () => {
    const { csv, expectEmpty } = await setUp();
    const long = "é\n".repeat(70_000);
    expect(await valuesOf(csv(`a,b\n1,x\n2,"${long}"\n3,y\n`))).toEqual([
      [1, "x"],
      [2, long],
      [3, "y"],
    ]);
    await expect(csv(`a,b\n1,x\n2,"${long.repeat(12)}"\n`).analyze()).rejects.toMatchObject({
      code: "MEMORY_LIMIT",
    });
    expectEmpty();
  });

  test("hands on the rows of a stream that waits for them to be read", async () => {
    const { from, expectEmpty } = await setUp();
    let release = () => {};
    async function* talking() {
      yield `a\n${`${"x".repeat(999)}\n`.repeat(1100)}`;
      for (let turn = 0; turn < 3; turn++) {
        const isRead = new Promise((resolve) => {
          release = resolve;
        });
        await sleep(30 * turn);
        yield "ping\n";
        await isRead;
      }
    }
    let pings = 0;
    for await (const { a } of from(talking(), { format: "csv" }).rows()) if (a === "ping") release(pings++);
    expect(pings).toBe(3);
    expectEmpty();
  });

  test("matches several files by name, with one inference", async () => {
    const { read, save } = await setUp();
    const paths = [save("a,b\n1,x\n"), save(""), save(gzipSync("c;a\ntrue;2.5\n"), ".csv.gz")];
    expect(await read(paths).toArray()).toEqual([
      { a: 1, b: "x", c: null },
      { a: 2.5, b: null, c: true },
    ]);
  });
});
