import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { call, col, concat, lit, when } from "spillway";
import { expect, test } from "vitest";
import { guardedEngine, temporaryFolder } from "../support/engine.ts";
import { writeParquet } from "../support/parquet.ts";

const [s, p, r] = ["s", "p", "r"].map((name) => col(name));
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { numRuns, seed: 5 });
const textOf = (units, maxLength) => fc.string({ unit: fc.constantFrom(...units), maxLength, size: "max" });
const orNull = (arbitrary) => fc.option(arbitrary, { freq: 15 });

const LETTERS = ["a", "a", "a", "b", "A", "é", "É", "€", "😀", " ", "\u3000", "%", "_", "\\", "Ⱥ", "\0"];
const texts = fc.oneof(textOf(LETTERS, 4), textOf(LETTERS, 50), textOf("ab", 6), textOf("aaab", 100));
const shortTexts = fc.oneof(textOf(LETTERS, 2), textOf("ab", 5));
const patterns = fc.oneof(
  textOf("%%%%__aabéÉ😀", 6),
  textOf("%%aab", 8),
  textOf(["%", "_", "a", "\\%", "\\_", "\\\\", "\\a"], 5),
);
const number = orNull(fc.oneof(fc.integer({ min: -6, max: 6 }), fc.integer({ min: -110, max: 110 })));
const NUMBERS = { start: number, count: number };

/** Each case is DuckDB's SQL and our expression, over the columns of the same rows. */
async function expectAsDuckDb(columns, rows, cases) {
  const input = join(temporaryFolder(), "rows.ndjson");
  writeFileSync(
    input,
    sample(fc.record(columns), rows)
      .map((row) => JSON.stringify(row))
      .join("\n"),
  );
  const answers = cases.map(([sql], index) => `${sql} as expected${index}`);
  const typed = Object.keys(columns).map(
    (name) => `${name}::${name in NUMBERS ? "int" : "varchar"} as ${name}`,
  );
  const path = await writeParquet(`select *, ${answers} from (select ${typed} from '${input}')`);
  const engine = await guardedEngine({ memoryLimit: "8MiB" });
  const computed = Object.fromEntries(cases.map(([, expression], index) => [`actual${index}`, expression]));
  const result = await engine.read(path).withColumns(computed).toArray();
  expect(result.length).toBe(rows);
  for (const [index, [sql]] of cases.entries()) {
    const wrong = result.find((row) => row[`actual${index}`] !== row[`expected${index}`]);
    const inputs = wrong && JSON.stringify(Object.keys(columns).map((name) => wrong[name]));
    expect(wrong?.[`actual${index}`], `${sql} for ${inputs}`).toBe(wrong?.[`expected${index}`]);
  }
  engine.expectEmpty();
}

test("patterns in a column match as in DuckDB", () =>
  expectAsDuckDb({ s: orNull(texts), p: orNull(patterns) }, 10_000, [
    ["s like p", s.like(p)],
    ["s ilike p", s.ilike(p)],
    ["s like p escape '\\'", call("like", s, p, "\\")],
    ["s ilike p escape '\\'", call("ilike", s, p, "\\")],
    ["s like p escape ''", call("like", s, p, "")],
    ["s like p escape null", call("like", s, p, null)],
  ]));

test("constant patterns match as in DuckDB", () =>
  expectAsDuckDb({ s: orNull(texts) }, 600, [
    ...["", "%", "%%", "a", "a%", "%a", "a%a", "%a%", "%ab%ba%", ...sample(patterns, 50)].flatMap(
      (pattern) => [
        [`s like ${quoted(pattern)}`, s.like(pattern)],
        [`s ilike ${quoted(pattern)}`, s.ilike(pattern)],
        [`s like ${quoted(pattern)} escape '\\'`, call("like", s, pattern, "\\")],
      ],
    ),
    ["s like 'a%%' escape '%'", call("like", s, "a%%", "%")],
    ["s ilike 'X%%' escape 'X'", call("ilike", s, "X%%", "X")],
  ]));

test("searching, trimming, replacing and joining are as in DuckDB", () =>
  expectAsDuckDb({ s: orNull(texts), p: orNull(shortTexts), r: orNull(texts) }, 4000, [
    ["contains(s, p)", s.contains(p)],
    ["contains(s, r[3:40])", s.contains(r.substring(3, 38))],
    ["starts_with(s, p)", s.startsWith(p)],
    ["ends_with(s, p)", s.endsWith(p)],
    ["length(s)", s.length()],
    ["lower(s)", s.lower()],
    ["upper(s)", s.upper()],
    ["trim(s)", s.trim()],
    ["trim(s, p)", s.trim(p)],
    ["trim(s, r)", s.trim(r)],
    ["ltrim(s, p)", call("ltrim", s, p)],
    ["rtrim(s)", call("rtrim", s)],
    ["replace(s, p, r)", s.replace(p, r)],
    ["replace(s, 'a', '')", s.replace("a", "")],
    ["concat(s, '-', p, null, r)", concat(s, lit("-"), p, lit(null), r)],
    ["s || p || r", call("||", s, p, r)],
    ["upper(concat(trim(s), lower(r)))", concat(s.trim(), r.lower()).upper()],
  ]));

test("substring is as in DuckDB, whatever the type of its numbers", () => {
  const [start, count] = [col("start"), col("count")];
  return expectAsDuckDb({ s: orNull(texts), ...NUMBERS }, 6000, [
    ["substring(s, start)", s.substring(start)],
    ["substring(s, start, count)", s.substring(start, count)],
    ["substring(s, start, count)", s.substring(start.cast("float64"), count.cast("decimal(20,2)"))],
    ["substring(s, 2, abs(count))", s.substring(2, count.abs().cast("uint64"))],
    ["substring(s, -3)", s.substring(-3, Number.POSITIVE_INFINITY)],
    ["s", s.substring(1, 2n ** 63n - 1n)],
    ["left(s, 0)", s.substring(-(2n ** 63n), -(2n ** 63n))],
  ]);
});

test("every code point changes case and is trimmed as in DuckDB, but for letters newer than it", async () => {
  const path = await writeParquet(`
    select s, lower(s) as lower, upper(s) as upper, trim(s) as trimmed
    from (select chr(i::int) as s from range(1114112) t(i) where i not between 55296 and 57343)`);
  const engine = await guardedEngine({ memoryLimit: "16MiB" });
  const differing = await engine
    .read(path)
    .withColumns({ ourLower: s.lower(), ourUpper: s.upper(), ourTrimmed: s.trim() })
    .filter(
      col("lower")
        .ne(col("ourLower"))
        .or(col("upper").ne(col("ourUpper")))
        .or(col("trimmed").ne(col("ourTrimmed"))),
    )
    .toArray();
  const asNewLetter = ({ s }) => ({
    s,
    lower: s,
    upper: s,
    trimmed: s,
    ourLower: s.toLowerCase(),
    ourUpper: s.toUpperCase(),
    ourTrimmed: s,
  });
  expect(differing).toEqual(differing.map(asNewLetter));
});

test("a null with no type is taken anywhere", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const n = col("n");
  const nulls = [
    n.like("a%"),
    s.ilike(n),
    s.contains(n),
    n.upper(),
    s.trim(n),
    n.length(),
    s.substring(n),
    s.substring(1, n),
    s.replace("b", n),
    n.field("a"),
    call("||", s, n),
  ];
  const query = engine.from([{ s: "a", n: null }]).select({ ...nulls, joined: concat(n, n) });
  expect(await query.toArray()).toEqual([{ ...nulls.map(() => null), joined: "" }]);
});

/** A text that nearly repeats a unit, and a long part of it that may be changed: the worst for a simple search. */
const nearMisses = fc
  .tuple(
    fc.constantFrom("a", "é", "ab", "a😀a", "a_", "aab%"),
    fc.array(fc.nat(899), { maxLength: 4 }),
    fc.nat(500),
    fc.nat(600),
  )
  .map(([unit, flaws, start, flaw]) => {
    const letters = [...unit.repeat(900)]
      .slice(0, 900)
      .map((letter, at) => (flaws.includes(at) ? "b" : letter));
    const part = letters.slice(start, start + 400).map((letter, at) => (at === flaw ? "b" : letter));
    const pattern = part.map((letter, at) => (at % 7 === start % 7 ? "_" : letter.replace(/[%_]/, "!$&")));
    return { s: letters.join(""), r: part.join(""), p: pattern.join("") };
  });

test("long parts, patterns and sets that nearly match everywhere give what JavaScript does", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const rows = sample(fc.noBias(nearMisses), 300);
  const like = (...pieces) =>
    call("like", s, concat(...pieces.map((piece) => (piece === p ? p : lit(piece)))), "!");
  const query = engine.from(rows).select({
    has: s.contains(r),
    replaced: s.replace(r, "-"),
    trimmed: s.trim(r),
    inside: like("%", p, "%"),
    last: like("%", p),
    twice: like("%", p, "%", p, "%"),
  });
  const expected = rows.map(({ s, r, p }) => {
    const stretch = p.replace(/!(.)|_/g, (_, escaped) => escaped ?? ".");
    const after = s.replace(new RegExp(`^.*?${stretch}`, "u"), "");
    return {
      has: s.includes(r),
      replaced: s.replaceAll(r, "-"),
      trimmed: s.replace(new RegExp(`^[${r}]+`, "u"), "").replace(new RegExp(`(?<![${r}])[${r}]+$`, "u"), ""),
      inside: after !== s,
      last: new RegExp(`^${stretch}$`, "u").test([...s].slice(-400).join("")),
      twice: new RegExp(stretch, "u").test(after),
    };
  });

  expect(await query.toArray()).toEqual(expected);
  for (const name of ["has", "inside", "last", "twice"])
    expect(new Set(expected.map((row) => row[name])).size).toBe(2);
});

test("a pattern of many wildcards does not backtrack without end", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const rows = ["%a", "%a_", "%_"].map((piece) => ({ s: "a".repeat(5000), p: `${piece.repeat(200)}b` }));
  expect(await engine.from(rows).filter(s.like(p)).toArray()).toEqual([]);
});

test.each([0, 2])(
  "values of megabytes, and results far larger than their inputs, on %i threads",
  async (threads) => {
    const engine = await guardedEngine({ memoryLimit: "48MiB", threads });
    const rows = [{ s: "ab" }, { s: `${"Ⱥb".repeat(700_000)}end` }, { s: "" }];
    const query = engine
      .from(rows)
      .select({ lower: s.lower(), twice: concat(s, s), tail: s.substring(-2), fits: s.ilike("%b_nd") });
    const expected = rows.map(({ s }) => ({
      lower: s.toLowerCase(),
      twice: s + s,
      tail: s.slice(-2),
      fits: s.endsWith("end"),
    }));
    expect(JSON.stringify(await query.toArray()) === JSON.stringify(expected)).toBe(true);

    const lengths = Array.from({ length: 300 }, (_, row) => (row === 200 ? 3000 : row % 20));
    const grown = await engine
      .from(lengths.map((length) => ({ s: "a".repeat(length) })))
      .select({ s: s.replace("a", "é".repeat(500)) })
      .toArray();
    expect(grown.map((row) => row.s.length)).toEqual(lengths.map((length) => 500 * length));
    engine.expectEmpty();
  },
);

test("a result that is larger than the memory, or than 32 bits can count, is MEMORY_LIMIT", async () => {
  const engine = await guardedEngine({ memoryLimit: "4MiB" });
  const query = engine.from([{ s: "a".repeat(65_536) }]);
  for (const huge of [s.replace("a", s), s.replace("a", "b".repeat(100)).length()])
    await expect(query.select({ huge }).toArray()).rejects.toMatchObject({ code: "MEMORY_LIMIT" });
  engine.expectEmpty();
});

test.each([
  [col("n").like("a"), 'like() needs a string, not "n" (float64)'],
  [s.replace("a", 1), "replace() needs a string, not 1"],
  [col("n").length(), "length() needs a string, a binary, a list or a map"],
  [s.substring(1.5), "substring() needs whole numbers"],
  [s.substring(1, s), "substring() needs whole numbers"],
  [call("like", s, "a!", "!"), "ends with its escape character"],
  [call("like", s, "a", "!!"), "one constant ASCII character"],
  [call("like", s, "a", s), "one constant ASCII character"],
])("mistake %# is found before any row is read", async (x, message) => {
  const engine = await guardedEngine({ memoryLimit: "1MiB" });
  await expect(
    engine
      .from([{ s: "a", n: 1 }])
      .select({ x })
      .schema(),
  ).rejects.toMatchObject({
    code: "INVALID_QUERY",
    message: expect.stringContaining(message),
  });
});

test.each([
  [s.substring(col("n")), 'substring(s, n) has no result for "a!" and 1.5'],
  [call("like", s, s, "!"), 'has no result for "a!" and "a!"'],
])("bad value %# fails only in a row that is computed", async (x, message) => {
  const query = (await guardedEngine({ memoryLimit: "1MiB" })).from([{ s: "a!", n: 1.5 }]);
  await expect(query.select({ x }).toArray()).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringContaining(message),
  });
  expect(await query.select({ x: when(col("n").gt(2)).then(x) }).toArray()).toEqual([{ x: null }]);
});

test("dictionary columns go through many heaps' worth of text under a small limit", async () => {
  const path = await writeParquet(`
    select s, p, upper(concat(s, ' ', p, ' ', replace(s, 'a', p))) as expected
    from (select repeat('éa', i % 9) as s, ['x', null, 'Ⱥⱥ'][i % 3 + 1] as p from range(20000) t(i))`);
  const engine = await guardedEngine({ memoryLimit: "1MiB", threads: 2 });
  const actual = concat(s, lit(" "), p, lit(" "), s.replace("a", p)).upper();
  const rows = await engine
    .read(path)
    .filter(s.ilike("É%"))
    .select({ actual, expected: col("expected") })
    .toArray();
  expect(rows.length).toBe(17_777);
  expect(rows.filter((row) => row.actual !== row.expected)).toEqual([]);
  engine.expectEmpty();
});

test("concat casts what is not a string, and || keeps binaries", async () => {
  const engine = await guardedEngine({ memoryLimit: "2MiB" });
  const b = col("b");
  const query = engine.from([{ n: -12n, x: 1.5, flag: true, b: Uint8Array.of(255, 0) }]).select({
    text: concat(col("n"), lit("/"), col("x"), col("flag"), lit(7)),
    bytes: call("||", b, b),
  });
  const [{ text, bytes }] = await query.toArray();
  expect([text, [...bytes]]).toEqual(["-12/1.5true7", [255, 0, 255, 0]]);
});
