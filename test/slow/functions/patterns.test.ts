import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";
import { call, expectCallsAsDuckDb, TEXT } from "../../support/sql-calls.ts";

const { engine, expectSameAsDuckDb } = sqlFixture();
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 16, numRuns });
const joined = (part, maxLength, minLength = 0) =>
  fc.array(part, { minLength, maxLength }).map((parts) => parts.join(""));
const first = async (text) => Object.values((await engine.sql(text).toArray())[0]);

const ATOMS =
  String.raw`a a b b c A é É k ſ 😀 1 . \n \. \x41 \x{e9} \141 \d \w \W \s \S [ab] [^a] [a-cé] [^\n\d] []a-] [[:upper:]] [[:^alpha:]]
  \p{Lu} \P{Ll} \p{Greek} \Qa.\E (?:^) (?:$) (?:\b) (?:\A) (?:\z)`.split(/\s+/);
const { choice: PATTERNS } = fc.letrec((tie) => ({
  atom: fc.oneof(
    { maxDepth: 2, depthIdentifier: "groups" },
    { weight: 3, arbitrary: fc.constantFrom(...ATOMS) },
    fc
      .tuple(fc.constantFrom("(", "(", "(", "(?:", "(?i:", "(?ms:", "(?U:", "(?-i:"), tie("choice"))
      .map(([open, body]) => `${open}${body})`),
  ),
  repeat: fc
    .tuple(
      tie("atom"),
      fc.constantFrom("", "", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,2}?", "{2,}"),
    )
    .map((parts) => parts.join("")),
  choice: fc.array(joined(tie("repeat"), 3), { minLength: 1, maxLength: 2 }).map((parts) => parts.join("|")),
}));
const TEXTS = [
  null,
  "",
  ...sample(joined(fc.constantFrom(..."aaaabbbcAéÉ\u212asλ😀1 .\n"), 10), 30),
  `${"-".repeat(40)}abé`,
];

/** Every function on one pattern, which is `pattern` here and `sql` there. */
function callsOf(s, pattern, sql, options = "") {
  const all = [
    ["regexp_matches", options],
    ["regexp_full_match", options],
    ["regexp_extract", 0, options],
    ["regexp_extract", 2, `${options}k`],
    ["regexp_extract_all", 1, options],
    ["regexp_replace", "<\\0\\\\\\1>", `${options}g`],
    ["regexp_replace", "", options],
    ["string_split_regex", options],
  ];
  return all.map(([name, ...others]) => {
    const ours = call(name, s, pattern, ...others);
    const theirs = `${name}(s, ${sql}, ${others.map((other) => (typeof other === "string" ? quoted(other) : other))})`;
    return [ours, ours.type.kind === "list" ? `to_json(${theirs})` : theirs];
  });
}

describe("generated patterns give what DuckDB gives", () => {
  const patterns = sample(
    fc.tuple(PATTERNS, PATTERNS).map(([a, b]) => `(${a})(?:${b})`),
    120,
  );

  test.each(["", "i", "s"])("as constants, with the options '%s'", async (options) => {
    const own = patterns.filter((_, index) => index % 3 === ["", "i", "s"].indexOf(options));
    for (let from = 0; from < own.length; from += 5)
      await expectCallsAsDuckDb([["s", TEXT, TEXTS]], ({ s }) =>
        own.slice(from, from + 5).flatMap((pattern) => callsOf(s, pattern, quoted(pattern), options)),
      );
  });

  test("as a column", () =>
    expectCallsAsDuckDb(
      [
        ["p", TEXT, [null, ...patterns.slice(0, 60)]],
        ["s", TEXT, TEXTS.slice(0, 16)],
      ],
      ({ s, p }) => callsOf(s, p, "p"),
    ));

  test("as globs", () =>
    expectCallsAsDuckDb(
      [
        [
          "p",
          TEXT,
          [
            null,
            "[!]",
            "[!]]",
            ...sample(joined(fc.constantFrom(..."ab**?[]!-\\", "[a-b]", "[!a]"), 5), 150),
          ],
        ],
        ["s", TEXT, [null, ...sample(joined(fc.constantFrom(..."aabb]-!*\\\n"), 3), 30)]],
      ],
      ({ s, p }) => [[call("glob", s, p), "s glob p"]],
    ));
});

test("literal patterns, escapes, and replacements from a column", () =>
  expectCallsAsDuckDb(
    [
      ["s", TEXT, [...TEXTS, "a.b*\0_-"]],
      ["r", TEXT, [null, "", "é\\1\\1", "\\\\"]],
    ],
    ({ s, r }) => [
      [call("regexp_escape", s), "regexp_escape(s)"],
      [call("regexp_matches", s, "A.", "li"), "regexp_matches(s, 'A.', 'li')"],
      [call("regexp_replace", s, "(a+)|b", r, "g"), "regexp_replace(s, '(a+)|b', r, 'g')"],
    ],
  ));

test.each([
  `select "Name" ~ 'd', "Name" !~ '^A', "Name" ~* 'CY_É', "Name" !~* 'B', "Name" similar to 'A.', "Name" ~ any (['o', 'é']) from people`,
  `select regexp_extract("Name", '(A)?([a-z])', ['x', 'y']), regexp_extract_all("Name", '(A)?([a-z])', ['x', 'y']) from people`,
  `select regexp_extract_all("Name", '(.)(.)(.)?()', (id - 2)::int) from people`,
  `select list_transform(regexp_extract_all("Name", '..'), lambda part: regexp_replace(part, '(.)' || id || '?', '\\1\\1')) from people`,
  `select id, regexp_split_to_table("Name", '[d_]') from people`,
  "select * similar to 'i' from people",
  "select * not similar to '.*e' from people",
  "select * glob '[ip]*' from people",
  // More groups than links have room for, a DFA that would be too large, and a match that is longer than its trace.
  `select regexp_extract(s, '${"(.)".repeat(13)}', [${[..."abcdefghijklm"].map(quoted)}]) from (select "Name" || 'abcdéfghijk' as s from people)`,
  `select regexp_extract("Name" || '${"abbab".repeat(9)}', '[ab]*(a[ab]{20})', 1) from people`,
  `select length(regexp_extract("Name" || '${"é-".repeat(60_000)}', 'a(.*)é', 1)) from people`,
  // A pattern from a column, on enough text to be given a DFA.
  "select regexp_replace('item-' || i || '/x', '(\\d)' || i // 1500 || '|/', '\\1\\1', 'g') from range(4000) t(i)",
])("%# as in DuckDB", (text) => expectSameAsDuckDb(text));

test("a glob's ? and sets take a code point", async () => {
  expect(await first("select 'é' glob '?', '😀' glob '[!é]', 'é' glob '??'")).toEqual([true, true, false]);
});

describe("no pattern hangs a query", () => {
  const long = `(select '${"a".repeat(200_000)}' || i as s from range(1) t(i))`;

  test("those that backtracking takes ages over", async () => {
    const calls = "regexp_matches(s, '(a+)+$'), regexp_extract(s, '^(a|aa)*b', 1), s glob '*a*a*a*a*a*b'";
    expect(await first(`select ${calls} from ${long}`)).toEqual([false, "", false]);
    await expect(first(`select columns('^(a+)+$') from (select 1 as ${"a".repeat(60)}b)`)).rejects.toThrow(
      "selects no column",
    );
  });

  test("one that reads to the end for each match is stopped", async () => {
    await expect(first(`select regexp_replace(s, 'a*b|a', '', 'g') from ${long}`)).rejects.toThrow(
      "too many times over",
    );
  });
});

test.each([
  ["regexp_matches(s, 'a(')", 'lacks a ")"'],
  ["regexp_matches(s, 'a)')", "closes nothing"],
  ["regexp_matches(s, '[a')", 'lacks a "]"'],
  ["regexp_matches(s, '[a-')", 'lacks a "]"'],
  ["regexp_matches(s, '[b-a]')", "runs backwards"],
  ["regexp_matches(s, 'a**')", "to repeat"],
  ["regexp_matches(s, 'a{1001}')", "at most 1000"],
  ["regexp_matches(s, '(a)\\1')", "an escape"],
  ["regexp_matches(s, 'a\\')", "an escape"],
  ["regexp_matches(s, '(?=a)')", "a kind of group"],
  ["regexp_matches(s, '\\p{Elvish}')", "a class"],
  ["regexp_matches(s, '((a{1000}){1000}){1000}')", "too large"],
  ["regexp_matches(s, '(((){1000}){1000}){1000}')", "too large"],
  [`regexp_matches(s, '${"(".repeat(5000)}')`, "deep"],
  [`regexp_matches(s, '${"\\pL".repeat(5000)}')`, "too many Unicode classes"],
  ["regexp_matches(s, 'a', 'g')", "constant options"],
  ["regexp_matches(s, 'a', s)", "constant options"],
  ["regexp_extract(s, 'a', 10)", "a group from 0 to 9"],
  ["regexp_extract(s, '(a)', ['x', 'y'])", "no group 2"],
  ["regexp_extract(s, '(a)(b)', ['x', 'X'])", "different names"],
  ["regexp_replace(s, 'a', '\\1')", "no group 1"],
  ["regexp_replace(s, 'a', '\\q')", "after each backslash"],
])("%# is refused before any row", async (text, message) => {
  await expect(
    first(`select ${text} from (select label as s from teams where team < 0)`),
  ).rejects.toMatchObject({
    code: "INVALID_QUERY",
    message: expect.stringContaining(message),
  });
});

test.each([
  "regexp_matches('a', label || '(')",
  "regexp_replace('a', 'a', label || '\\1')",
  "regexp_extract_all(label, 'e', 1)",
])("%s fails with its row's value", async (text) => {
  await expect(first(`select ${text} from teams`)).rejects.toMatchObject({
    code: "INVALID_INPUT",
    message: expect.stringContaining('"red'),
  });
});

test("a result that is too large for the limit is MEMORY_LIMIT", async () => {
  const text = `select regexp_replace(label || '${"a".repeat(100_000)}', '', '${"b".repeat(100_000)}', 'g') from teams`;
  await expect(first(text)).rejects.toMatchObject({ code: "MEMORY_LIMIT" });
});
