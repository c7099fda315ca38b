import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { sqlFixture } from "../../support/sql.ts";

const { engine, expectColumnsAsDuckDb } = sqlFixture();
const first = async (text, values) => Object.values((await engine.sql(text, values).toArray())[0]);
const lines = (text) => text.trim().split(/\s*(?:\n|;)\s*/);

function texts(characters, count, maxLength, seed = 16) {
  const arbitrary = fc.array(fc.constantFrom(...characters), { maxLength, size: "max" });
  return [
    "varchar",
    [null, "", ...fc.sample(arbitrary, { seed, numRuns: count }).map((parts) => parts.join(""))],
  ];
}

const MIXED = texts("aaab,,, é€😀%-", 30, 45);
const SHORT = ["varchar", [null, "", ",", "a", "aa", ",,", "é", "a😀b"]];
const PLACES = ["integer", [null, -100, -17, -3, -2, -1, 0, 1, 2, 3, 5, 17, 40, 100]];
const INTEGERS = [
  "bigint",
  [null, 0, 1, -1, 7, 255, -1000, 1024, 1234567, 2n ** 40n, 2n ** 63n - 1n, 1n - 2n ** 63n],
];
const FLOATS = [
  "double",
  [
    null,
    0,
    "-0.0",
    1,
    0.5,
    2.5,
    -0.125,
    1.005,
    9.9996,
    100,
    999999.5,
    1e-5,
    0.00012345,
    1e15,
    1e16,
    1e25,
    5e-324,
    1.7e30,
    "inf",
    "-inf",
    "nan",
  ].concat(
    fc.sample(fc.integer(), { seed: 16, numRuns: 40 }).map((integer, place) => integer / 7 ** (place % 16)),
  ),
];

describe("functions of text give what DuckDB gives", () => {
  test("parts and padding", () =>
    expectColumnsAsDuckDb(
      { s: MIXED, p: SHORT, n: PLACES },
      lines(`left(s, n); right(s, n); instr(s, p); position(p in s); split_part(s, p, n); string_split(s, p)
        lpad(s, n, nullif(p, '')); rpad(s, n, nullif(p, '')); lpad(s, n, '0'); repeat(p, n); repeat(encode(s), n % 4)
        concat_ws(p, s, n, null, p); concat_ws('-', s); overlay(s placing p from n); overlay(s, p, 3, n)
        s[n:5]; s[-9:n]; s[n:]; encode(s)[2:n]; concat_ws(p, string_split(s, ','), s, [n]); repeat([p, s], n % 4)
        translate(s, p, 'xé'); translate(s, 'a,a%', 'XY'); translate(s, 'é😀', p); not_like_escape(s, p || '%', '$')`),
    ));

  test("code points, marks and graphemes", () => {
    const [, joining] = texts([..."abé\u0308\u0301\u200d👩🏽🇩🇪한\u1112\u1161\r\nक\u093f"], 60, 12);
    const long = `${"é👩🏽\u200d👩🇩🇪🇩".repeat(60)}${"\u0308".repeat(700)}ab`;
    return expectColumnsAsDuckDb(
      { s: ["varchar", [...joining, long, "plain\r\nASCII of some length", "Motörhead, naïve"]], n: PLACES },
      lines(`ascii(s); unicode(s); chr(abs(n) * 500); nfc_normalize(s); strip_accents(s); strlen(s); bit_length(s)
        reverse(s); length_grapheme(s); left_grapheme(s, n); right_grapheme(s, n); substring_grapheme(s, abs(n) + 1, 3)
        substring_grapheme(s, -1, -2); substring_grapheme(s, 2)`),
    );
  });

  test("distances", () =>
    expectColumnsAsDuckDb(
      { a: texts("abcé", 50, 40), b: texts("abcé", 50, 40, 17) },
      lines(`levenshtein(a, b); damerau_levenshtein(a, b); jaro_similarity(a, b); jaro_winkler_similarity(a, b)
        jaro_similarity(a, b, 0.61); jaccard(a || 'x', nullif(b, ''))
        case when strlen(a) = strlen(b) and a <> '' then hamming(a, b) end`),
    ));

  test("encodings and digests, at every length around a block's", () =>
    expectColumnsAsDuckDb(
      {
        s: [
          "varchar",
          [
            ...MIXED[1],
            "%41%4g%c3%A9+~%",
            ...Array.from({ length: 140 }, (_, length) => "x0/".repeat(50).slice(0, length)),
          ],
        ],
      },
      lines(`md5(s); md5(encode(s)); sha1(s); sha256(s); md5_number_lower(s); md5_number_upper(s); hex(s); bin(s)
        unhex(lower(hex(s))); unhex('f' || hex(s)); unbin('101' || bin(s)); to_base64(encode(s)); from_base64(base64(encode(s)))
        url_encode(s); url_decode(url_encode(s)); url_decode(replace(s, '%a', '')); decode(encode(s)); octet_length(encode(s))
        decode(unhex('ff' || hex(s) || 'e282'), 'replace'); decode(unhex(hex(s) || 'f09f98'), 'ignore')`),
    ));

  test("integers", () =>
    expectColumnsAsDuckDb(
      { i: INTEGERS, r: ["integer", [null, 2, 10, 16, 36]] },
      lines(`hex(i); bin(i); hex(i::hugeint); to_base(abs(i), r); to_base(abs(i), 7, r); format_bytes(i)
        formatReadableDecimalSize(i); bar(i, -2000, 3000, r); bar(r, 0, 37); parse_formatted_bytes(r || '.5 MiB')
        printf('%*d', r, i); format('{:>{}}', i, r); printf('%' || r || 'd', i)`).concat(
        lines(`%d; %8d|; %-8d|; %08d; %+d; % d; %x; %#X; %o; %u; %.3d; %,d; %.d; %hhd; %b; a%%`).map(
          (format) => `printf('${format}', i)`,
        ),
        lines(`{}; {:8}; {:<8}; {:*^9}; {:08d}; {:=+9}; {:#x}; {:b}; {:,}; {:t }; {{{0}{0}}}`).map(
          (format) => `format('${format}', i)`,
        ),
      ),
    ));

  test("formats of floats", () =>
    expectColumnsAsDuckDb({ x: FLOATS }, [
      ...lines("%f; %.0f; %.2f; %.30f; %+12.3f; %-12.1f|; %e; %.0e; %.2E; %g; %.3g; %#g; %G; %,.2f; %a").map(
        (format) => `printf('${format}', x)`,
      ),
      ...lines("{}; {:>12}; {:.3}; {:.2f}; {:,.1f}; {:e}; {:g}; {:*<+12.1f}").map(
        (format) => `format('${format}', x)`,
      ),
      "printf('%08.2f', try_cast(x as decimal(9,3)))",
      "format('{}', try_cast(x as decimal(9,3)))",
      "printf('%9.2f', try_cast(x as decimal(9,2)) + 0.005)",
    ]));

  test("formats of other values", () =>
    expectColumnsAsDuckDb(
      { s: MIXED, b: ["boolean", [null, true, false]] },
      lines(`printf('%s|%12s|%-12s|%.3s', s, s, s, s); printf('%2$s %1$d', b, s); printf('%s', b); printf('none', s)
        format('{:9}{:>9}{:-^9}{:.2}', s, s, s, s); format('{} {}', b, date '2026-01-02'); format('{}', encode(s))`),
    ));

  test("paths", () =>
    expectColumnsAsDuckDb(
      {
        s: texts("ab.é//\\", 60, 8),
        o: ["varchar", [null, "system", "both_slash", "forward_slash", "backslash"]],
      },
      lines(`parse_path(s); parse_path(s, o); parse_dirname(s, o); parse_dirpath(s, o); parse_filename(s); parse_filename(s, true)
        parse_filename(s, o); parse_filename(s, true, o); path_join('s3://x/y', '..', o, './z')`),
    ));
});

test("a literal of bytes has escapes, and a long decimal keeps its digits in a format", async () => {
  expect(
    await first(
      String.raw`select hex('\x00é\xfF\x'::blob), printf('%,.2f', 12345678901234567890.135), printf('%.1f', 9007199254740993)`,
    ),
  ).toEqual(["00C3A9FF5C78", "12,345,678,901,234,567,890.14", "9007199254740993.0"]);
});

test.each([
  ["printf('%d', i::varchar)", "INVALID_QUERY", "has a field of type d for text"],
  ["printf('%d %d', i)", "INVALID_QUERY", "more fields than there are arguments"],
  ["printf('%y', i)", "INVALID_QUERY", "unknown field %y"],
  ["format('{', i)", "INVALID_QUERY", "Write it twice"],
  ["format('{:9999999}', i)", "INVALID_QUERY", "width or precision"],
  ["left('a', i / 2)", "INVALID_QUERY", "left() needs an integer"],
  ["md5(i)", "INVALID_QUERY", "md5() needs a string or a binary"],
  ["levenshtein(repeat('a', 5000 + i), repeat('b', 5000))", "INVALID_QUERY", "multiply to at most"],
  ["format('{' || i, i)", "INVALID_INPUT", '"{0"'],
  ["printf(repeat('%%', 10001 + i))", "INVALID_INPUT", '"%%%%'],
  ["nfc_normalize('a' || repeat(chr(769), 1001 + i))", "INVALID_INPUT", '"a'],
  ["case when i = 1 then repeat('a', 5000000000 * i) end", "MEMORY_LIMIT", ""],
  ["coalesce(repeat('a', 5000000000 + i), error('not reached'))", "MEMORY_LIMIT", ""],
  ["unhex('g' || i)", "INVALID_INPUT", '"g0"'],
  ["from_base64('QQ' || i)", "INVALID_INPUT", '"QQ0"'],
  ["url_decode('%ff' || i)", "INVALID_INPUT", '"%ff0"'],
  ["decode(unhex('f' || i))", "INVALID_INPUT", "0xf0"],
  ["chr(55296 + i)", "INVALID_INPUT", "55296"],
  ["lpad('a', 3 + i, '')", "INVALID_INPUT", "lpad("],
  ["to_base(i - 1, 2)", "INVALID_INPUT", "-1"],
  ["repeat('ab', 2147483648 + i)", "MEMORY_LIMIT", ""],
  ["repeat('abcd', 4611686018427387904)", "MEMORY_LIMIT", ""],
  ["rpad('a', 9223372036854775807 - i, 'é😀')", "MEMORY_LIMIT", ""],
])("%s is %s", async (call, code, words) => {
  await expect(first(`select ${call} from range(2) t(i)`)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(words),
  });
});

test("the count under a null takes no memory, and long results fit", async () => {
  const text =
    "select max(length(repeat('ab', nullif(i * 10000000000, 10000000000) + 500000))) from range(2) t(i)";
  expect(await first(text)).toEqual([1_000_000]);
  expect(await first("select length_grapheme(reverse(repeat('é\u0308', 50000)))")).toEqual([50_000]);
});

test("a value that is too large does not count in a branch that its row does not take", async () => {
  const calls =
    lines(`case when n < 10 then repeat('x', n) else 'long' end; coalesce(nullif(n, 2)::text, lpad('x', n, 'é'))
    n > 10 or repeat('x', n) = 'xx'; list_transform([n, 1], lambda m: if(m < 10, repeat('y', m), '')); if(n < 10, len(range(n)), -1)`);
  const rows = await engine.sql(`select ${calls} from (values (2), (5000000000), (2)) t(n)`).toArray();
  const short = ["xx", "éx", true, ["yy", "y"], 2];
  expect(rows.map(Object.values)).toEqual([short, ["long", "5000000000", true, ["", "y"], -1], short]);
});

test("a million accents are stripped, and printf() puts no zeros before text", async () => {
  const text =
    "select strip_accents('é' || repeat(chr(769) || chr(803), 500000 + i)), printf('%03s', i::text) from range(1) t(i)";
  expect(await first(text)).toEqual(["e", "  0"]);
});
