import fc from "fast-check";
import { expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";
import { call, expectCallsAsDuckDb, INTEGER, TEXT } from "../../support/sql-calls.ts";

const { engine, expectSameAsDuckDb } = sqlFixture();
const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 16, numRuns });
const first = async (text) => Object.values((await engine.sql(text).toArray())[0]);

const SCALARS =
  String.raw`null true false 0 -7 1.5 18446744073709551615 18446744073709551616 -9223372036854775808 -9223372036854775809 NaN -Infinity
  "" "x" "é😀" "\u00e9\/\ud83d\ude00" "\"\\\b\f\n\r\t\u001f" "]},[{:" "a-string-of-more-than-sixteen-bytes\\"`.split(
    /\s+/,
  );
const KEYS = String.raw`"a" "a" "b" "\u0061" "0" "" "é" "a.b" "a/b" "a\"b"`.split(" ");
const space = fc.constantFrom("", "", "", " ", "\n\t\r ");
const entries = (entry, [open, close]) =>
  fc
    .tuple(fc.array(entry, { maxLength: 4 }), fc.constantFrom("", "", "", ","), space)
    .map(([all, last, gap]) => `${open}${all}${all.length > 0 ? last : ""}${gap}${close}`);
const { container: CONTAINERS } = fc.letrec((tie) => ({
  value: fc
    .tuple(space, fc.oneof({ maxDepth: 3 }, fc.constantFrom(...SCALARS), tie("container")), space)
    .map((parts) => parts.join("")),
  container: fc.oneof(
    entries(tie("value"), "[]"),
    entries(
      fc
        .tuple(space, fc.constantFrom(...KEYS), space, tie("value"))
        .map(([before, key, after, value]) => `${before}${key}${after}:${value}`),
      "{}",
    ),
  ),
}));
const DOCUMENTS = [null, ...SCALARS, " 1 ", ...sample(CONTAINERS, 200)];
const PATHS =
  String.raw`$ $.a $.a.b $[0] $[1].a $.a[#-1] $[-2] $[#] $."a.b" $."a\"b" $.é a a.b /a/0 /0 /a~1b / /01`.split(
    " ",
  );
const READINGS = [
  "json_extract",
  "json_extract_string",
  "json_value",
  "json_exists",
  "json_type",
  "json_array_length",
  "json_keys",
];

/** Lists are compared as JSON. */
const pair = (ours, theirs) =>
  ours.type.kind === "list" ? [call("to_json", ours), `to_json(${theirs})`] : [ours, theirs];

test.each(READINGS)("%s gives what DuckDB does, at each kind of path", (name) =>
  expectCallsAsDuckDb([["j", TEXT, DOCUMENTS]], ({ j }) =>
    [...PATHS, "", "$[*]", "$.*", "$.*[*].a", "$..a", "$.**", "$..*", "$..[0]", "$.**.b"].map((path) =>
      pair(call(name, j, path), `${name}(j, '${path}')`),
    ),
  ),
);

test("paths and indexes may be columns or lists", () =>
  expectCallsAsDuckDb(
    [
      ["j", TEXT, DOCUMENTS.slice(20, 45)],
      ["p", TEXT, [null, ...PATHS]],
      ["i", INTEGER, [null, "1", "-1"]],
    ],
    ({ j, p, i }) => [
      [call("->", j, p), "j -> p"],
      [call("->>", j, i), "j ->> i"],
      pair(call("->>", j, call("list_value", "a", "$[0]")), "j ->> ['a', '$[0]']"),
    ],
  ));

test("json_contains and json_merge_patch give what DuckDB does", () => {
  const value = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, 1, 1.5, "1", 'é"],'),
      fc.array(tie("value"), { maxLength: 2 }),
      tie("object"),
    ),
    object: fc.dictionary(fc.constantFrom("a", "b", 'c"'), tie("value")),
  }));
  const texts = [...sample(value.value, 20), ...sample(value.object, 25)].map((all) =>
    JSON.stringify(all, null, 1),
  );
  const documents = [null, "[]", "{}", "1", "1.0", ...texts];
  return expectCallsAsDuckDb(
    [
      ["a", TEXT, documents],
      ["b", TEXT, documents],
    ],
    ({ a, b }) => [
      [call("json_contains", a, b), "json_contains(a, b)"],
      [call("json_merge_patch", a, b), "json_merge_patch(a, b)"],
      [call("json_merge_patch", a, b, a), "json_merge_patch(a, b, a)"],
    ],
  );
});

test("damaged documents are valid where DuckDB says so", () => {
  const damaged = sample(
    fc.tuple(CONTAINERS, fc.nat(), fc.nat(2), fc.constantFrom("", ...'",:[]{}\\0-.eu\n')),
    1000,
  ).flatMap(([text, place, length, added]) => {
    const characters = [...text];
    const at = place % characters.length;
    return [characters.toSpliced(at, length, added).join(""), characters.slice(0, at).join("")];
  });
  const words = [
    "01",
    "1.",
    "1e",
    "-",
    "1e+5",
    "nul",
    "TRUE",
    "inf",
    "-nan",
    "infinit",
    '"\\ud800"',
    '"\\udc00\\ud800"',
    "[,]",
    "1 2",
  ];
  return expectCallsAsDuckDb([["j", TEXT, [null, ...words, ...damaged]]], ({ j }) => [
    [call("json_valid", j), "json_valid(j)"],
  ]);
});

const EVENTS = `(select '{"id":' || id || ',"user":{"name":"' || "Name" || '","tags":["a", "' || id || '"]},"n":[1,"2",null,true]}' as j from people)`;

test.each([
  `select j -> 'user' ->> 'name', upper(j -> 'user' -> 'tags' ->> 0), length(j -> 'id'), (j ->> 'id')::int + 1 from ${EVENTS}`,
  `select json_array_length(j -> 'n'), count(j -> 'id') from ${EVENTS} group by json_array_length(j -> 'n')`,
  `select (j::json).user.tags[1], (j::json)['id'], json(j), try_cast(j[2:] as json), list_transform(json_extract(j, '$.n[*]'), lambda x: x ->> '$') from ${EVENTS}`,
  `select (j -> 'n')::int[], (j -> 'user')::struct(name text, tags text[]), map_entries((j -> 'user')::map(text, json)), try_cast(j -> '$.user.tags' as int[]), try_cast(j -> 'id' as int[]), (j -> '$.user.name')::text from ${EVENTS}`,
  `select to_json(from_json(j, '{"user": {"name": "INTEGER", "tags": ["VARCHAR"]}, "7": "DATE", "id": "DECIMAL(4, 1)", "n": "JSON"}')) from ${EVENTS}`,
  `select to_json(id), to_json("Name"), to_json(hired), to_json(home), to_json(id > 2), to_json([home, null]), to_json((id, 'a')), id::json from people`,
  `select to_json(map([id], [hired::timestamp])), to_json([id / 3, id * 1e30, 1e-7, 'inf'::double, '-inf'::double, 'nan'::double]), to_json({a: '[1, 2]'::json, b: '[1]'}) from people`,
  `select json_array(id, "Name", null, [team]), json_object('a"', team, 'k' || id, json_array()), json_object(), to_json(null) from people`,
  `select (j -> 'id') = 1, 2 < (j -> 'id'), (j -> 'id') in (1, 3), (j -> 'id') between 2 and 3.5, (j -> '$.n[3]') = true, (j -> '$.n[2]') = 1, (j -> '$.n[1]') = '"2"', (j -> 'id') = length(j) % 3 from ${EVENTS}`,
  `select (to_json(hired) -> '$') = hired, to_json(id) = id from people`,
  "select to_json(chr(i::int) || 'é') from range(128) t(i)",
  "select case when json_valid(label) then label ->> 'a' end from teams",
])("%# as in DuckDB", (text) => expectSameAsDuckDb(text));

test("numbers keep their digits", async () => {
  const text = `select json('[1.50, 1e3, -0]'), '[0.1234567890123456789012]' ->> 0, to_json(1.50), ('[12345678901234567890.12]' -> 0)::decimal(30, 2)::text`;
  expect(await first(text)).toEqual([
    "[1.50,1e3,-0]",
    "0.1234567890123456789012",
    "1.50",
    "12345678901234567890.12",
  ]);
});

test("a number of JSON is compared as it is written", async () => {
  const text = `select json('1.5') = 2, json('1.5') < i + 2, json('9007199254740993') = 9007199254740992, json('9007199254740993') = 9007199254740993 + i, json('1e300') > 1 from range(1) t(i)`;
  expect(await first(text)).toEqual([false, true, false, true, true]);
});

test("documents may be 1,000 levels deep", async () => {
  const calls = [1000, 1001, 100_000].map(
    (depth) => `json_valid('${"[".repeat(depth)}${"]".repeat(depth)}')`,
  );
  const unclosed = `json_valid('${"[".repeat(60)}${"]".repeat(10)}')`;
  expect(await first(`select ${calls}, ${unclosed}`)).toEqual([true, false, false, false]);
});

test.each([
  ["label ->> 'a'", "INVALID_INPUT", '"red"'],
  ["label::json", "INVALID_INPUT", '"red"'],
  [`('{"a":1,' || label) ->> 'a'`, "INVALID_INPUT", "red"],
  ["'{}' -> ('$' || label)", "INVALID_INPUT", '"$red"'],
  ["to_json(label)::int[]", "INVALID_INPUT", '"red"'],
  [`from_json_strict(to_json(label), '"INTEGER"')`, "INVALID_INPUT", '"red"'],
  ["json_object(nullif(label, 'red'), 1)", "INVALID_INPUT", "key"],
  ["label -> '$.'", "INVALID_QUERY", "a path"],
  ["label -> '$..a..b'", "INVALID_QUERY", "a path"],
  ["label -> '$[a]'", "INVALID_QUERY", "a path"],
  ["label -> ['$.*']", "INVALID_QUERY", "no wildcard"],
  ["label -> 'a' = 'b'", "INVALID_QUERY", "brackets"],
  ["(label -> 'a') = 'b'", "INVALID_QUERY", "->>"],
  ["(label -> 'a') in ('1', 'b')", "INVALID_QUERY", "->>"],
  ["to_json(label) = 1", "INVALID_INPUT", '"red"'],
  ["json_contains(range(2000), range(2000))", "INVALID_QUERY", "too many times"],
  ["from_json(label, '[]')", "INVALID_QUERY", "structure"],
  [`from_json(label, '"INTEGR"')`, "INVALID_QUERY", "integr"],
  ["json_object('a')", "INVALID_QUERY", "after each key"],
])("%s is %s", async (text, code, message) => {
  await expect(first(`select ${text} from teams`)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(message),
  });
});
