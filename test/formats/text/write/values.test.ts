import { expect, test } from "vitest";
import { dateText } from "../../../../columns/value-text.ts";
import { CSV, textHarness } from "../../../support/text-output.ts";
import { int, list, littleEndian, membersOf, monthDayNano, struct } from "../../../support/typed-values.ts";

const STRING = { kind: "string" };
const INT64_MIN = -(2n ** 63n);
const decimal = (precision, scale) => ({ kind: "decimal", precision, scale });
const wide = (scale) => ({ kind: "wideDecimal", precision: 76, scale });
const timed = (kind, unit, timezone) => ({ kind, unit, timezone });

/** A type, a stored value and its text, which is a number in JSON. */
const BARE = [
  [{ kind: "bool" }, 1n, "true"],
  [{ kind: "bool" }, 0n, "false"],
  [int(8), -128n, "-128"],
  [int(16, false), 65535n, "65535"],
  [int(32), 0n, "0"],
  [int(64), INT64_MIN, "-9223372036854775808"],
  [int(64, false), 2n ** 64n - 1n, "18446744073709551615"],
  [decimal(9, 2), -5n, "-0.05"],
  [decimal(18, 18), 10n ** 18n - 1n, "0.999999999999999999"],
  [decimal(18, 0), 100_000_000n, "100000000"],
  [decimal(38, 38), 0n, `0.${"0".repeat(38)}`],
  [decimal(38, 1), 1n - 10n ** 38n, `-${"9".repeat(37)}.9`],
  [wide(6), littleEndian(10n ** 75n + 1n, 32), `1${"0".repeat(69)}.000001`],
  [wide(-76), littleEndian(-(2n ** 255n), 32), `-${2n ** 255n}${"0".repeat(76)}`],
  [wide(-2), littleEndian(0n, 32), "0"],
  [wide(300), littleEndian(-12n, 32), "-12e-300"],
];

/** The same, for text that is a string in JSON. */
const QUOTED = [
  [{ kind: "float", bits: 64 }, -Infinity, "-Infinity"],
  [{ kind: "float", bits: 32 }, NaN, "NaN"],
  [{ kind: "date" }, -(2n ** 31n), "-5877641-06-23"],
  [{ kind: "date" }, -719_529n, "-0001-12-31"],
  [{ kind: "date" }, 2_932_897n, "10000-01-01"],
  [timed("timestamp", "s"), 2n ** 63n - 1n, "292277026596-12-04T15:30:07"],
  [timed("timestamp", "s"), INT64_MIN, "-292277022657-01-27T08:29:52"],
  [timed("timestamp", "ms", "Asia/Tokyo"), -1n, "1969-12-31T23:59:59.999Z"],
  [timed("timestamp", "us"), 0n, "1970-01-01T00:00:00.000000"],
  [timed("timestamp", "ns"), INT64_MIN, "1677-09-21T00:12:43.145224192"],
  [timed("time", "s"), 86_400n, "24:00:00"],
  [timed("time", "ns"), 3_723_000_000_004n, "01:02:03.000000004"],
  [timed("duration", "ms"), -1500n, "-00:00:01.500"],
  [timed("duration", "s"), INT64_MIN, "-2562047788015215:30:08"],
  [timed("interval", "months"), littleEndian(-14, 4), "-14 months"],
  [timed("interval", "dayTime"), littleEndian(2n + (-5n << 32n), 8), "2 days -00:00:00.005"],
  [timed("interval", "monthDayNano"), monthDayNano(1, -2, 3), "1 months -2 days 00:00:00.000000003"],
  [
    { kind: "uuid" },
    Buffer.from("00112233445566778899aabbccddeeff", "hex"),
    "00112233-4455-6677-8899-aabbccddeeff",
  ],
  [{ kind: "binary" }, Buffer.from('=a b"\\\0\xff ', "latin1"), "\\x3Da b\\x22\\x5C\\x00\\xFF\\x20"],
];

const linesOf = (texts) => texts.map((text) => `${text}\n`).join("");
const csvQuoted = (text) => `"${text.replaceAll('"', '""')}"`;

test("every type, alone and nested, in CSV and JSON", async () => {
  const write = await textHarness();
  for (const sample of [...BARE, ...QUOTED]) {
    const [type, value, text] = sample;
    const json = BARE.includes(sample) ? text : JSON.stringify(text);
    const schema = membersOf({ a: type, b: list(type) });
    const columns = [
      [value, null],
      [[value, null], null],
    ];
    const nulls = type.kind !== "binary" ? '"",' : ',""';
    expect(await write(schema, columns, CSV)).toBe(`${text},${csvQuoted(`[${json},null]`)}\n${nulls}\n`);
    expect(await write(schema, columns, "ndjson")).toBe(
      `{"a":${json},"b":[${json},null]}\n{"a":null,"b":null}\n`,
    );
  }
});

test("integers of every length, and dates of every kind of year", async () => {
  const write = await textHarness();
  const sizes = Array.from({ length: 38 }, (_, digits) => 10n ** BigInt(digits)).flatMap((n) => [
    n - 1n,
    -n,
    n,
  ]);
  expect(await write(membersOf({ x: decimal(38, 0) }), [sizes], CSV)).toBe(linesOf(sizes));
  const days = Array.from({ length: 20_000 }, (_, index) =>
    index < 3000 ? index + 10_000 : index * 97 - 1e6,
  );
  const expected = days.map((day) => dateText(day).replace(/^-00/, "-"));
  expect(await write(membersOf({ x: { kind: "date" } }), [days], CSV)).toBe(linesOf(expected));
});

test("CSV quotes only what needs it, and tells null from the empty string", async () => {
  const write = await textHarness();
  const plain = ["a b", "é😀", "=1", "it's", "x".repeat(16), "a#", "NULL"];
  const late = (character) => [15, 16, 40].map((at) => `${"x".repeat(at)}${character}y`);
  const quoted = ["", " a", "a ", "\ufeffa", "#a", '"', ...[...',"\r\n'].flatMap(late)];
  expect(await write(membersOf({ x: STRING }), [[...plain, null, ...quoted]], CSV)).toBe(
    linesOf([...plain, "", ...quoted.map(csvQuoted)]),
  );
  const marked = ";\t|".split("").map((mark) => `a${mark}b`);
  expect(await write(membersOf({ x: STRING }), [marked], CSV)).toBe(linesOf(marked.map(csvQuoted)));
  expect(await write(membersOf({ x: STRING, y: STRING }), [marked, marked], CSV)).toBe(
    linesOf(marked.map((text) => `${text},${text}`)),
  );
});

test("another delimiter is what calls for quotes", async () => {
  const write = await textHarness();
  const schema = membersOf({ "a b": STRING, "": { kind: "binary" }, c: timed("interval", "months") });
  const columns = [["1,2"], ["3 4"], [littleEndian(5, 4)]];
  expect(await write(schema, columns, { ...CSV, delimiter: " ", header: true })).toBe(
    '"a b" "" c\n1,2 3\\x204 "5 months"\n',
  );
});

test("escapeFormulas disarms text and names, and leaves numbers", async () => {
  const write = await textHarness();
  const formulas = ['=A("b")', "+1", "-1", "@a", "\ta", "\ra"];
  const columns = [[...formulas, "a=1"], Array(7).fill(-1n)];
  expect(
    await write(membersOf({ "=x": STRING, n: int(8) }), columns, {
      ...CSV,
      header: true,
      escapeFormulas: true,
    }),
  ).toBe(linesOf([`"'=x",n`, ...formulas.map((text) => `${csvQuoted(`'${text}`)},-1`), "a=1,-1"]));
});

const NESTED = struct({
  'a"b': { kind: "map", key: STRING, value: list(STRING) },
  pairs: { kind: "map", key: int(8), value: { kind: "null" } },
  either: list({ kind: "union", members: membersOf({ n: int(8), s: struct({}) }) }),
});

test("structs, maps and unions are JSON", async () => {
  const write = await textHarness();
  const text = String.fromCharCode(...Array(128).keys());
  const value = [
    Object.entries({ k: [text, ""], e: [], n: null }),
    [[1n, null]],
    [
      [0, 7n],
      [1, []],
      [0, null],
    ],
  ];
  const json = JSON.stringify({
    'a"b': { k: [text, ""], e: [], n: null },
    pairs: [{ key: 1, value: null }],
    either: [7, {}, null],
  })
    .replace("\\b", "\\u0008")
    .replace("\\f", "\\u000c");
  expect(await write(membersOf({ "\n": NESTED }), [[value]], "ndjson")).toBe(`{"\\n":${json}}\n`);
  expect(await write(membersOf({ x: NESTED }), [[value]], CSV)).toBe(`${csvQuoted(json)}\n`);
});

test.each([true, false])("values and names far larger than a block (may grow: %s)", async (mayGrow) => {
  const write = await textHarness({ batchBytes: 8192 });
  const long = 'some "text"\n\x01'.repeat(4000);
  const numbers = Array.from({ length: 5000 }, (_, index) => index * 997);
  const schema = membersOf({ [long.slice(0, 5000)]: STRING, b: list(int(32)), c: { kind: "binary" } });
  const columns = [
    ["a", long, long, ""],
    [[], numbers, null, [1]],
    ["", "\0".repeat(9000), null, "z"],
  ];
  const blobs = ["", "\\x00".repeat(9000), null, "z"];
  const objects = blobs.map((c, row) => ({ [schema[0].name]: columns[0][row], b: columns[1][row], c }));
  expect(await write(schema, columns, "ndjson", { mayGrow })).toBe(
    linesOf(objects.map((row) => JSON.stringify(row))),
  );
  expect(await write(schema, columns, { ...CSV, header: true }, { mayGrow })).toBe(
    linesOf([
      `${csvQuoted(schema[0].name)},b,c`,
      'a,"[]",""',
      `${csvQuoted(long)},"[${numbers}]",${blobs[1]}`,
      `${csvQuoted(long)},,`,
      '"","[1]",z',
    ]),
  );
});
