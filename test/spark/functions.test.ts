import { afterAll, expect, test } from "vitest";
import { columnsIn } from "../../functions/expression.ts";
import { functionsOf } from "../../functions/families.ts";
import { sectionsOf } from "../../functions/names.ts";
import { OPERATIONS } from "../../functions/operation.ts";
import { spell } from "../../functions/spark-spelling.ts";
import { isMoment } from "../../functions/types/exact-types.ts";
import { ExpressionWriter } from "../../src/spark/expressions.ts";
import { bothEngines, verdictOn } from "../support/spark.ts";
import { callRunner } from "../support/spark-calls.ts";
import { call, column } from "../support/sql-calls.ts";

const engines = bothEngines();
const runner = await callRunner(engines);
afterAll(runner.close);

/** Calls are set apart by semicolons, and each stands for one with each word of every «…» in it. */
function callsIn(text) {
  const expand = (call) => {
    const [choice, words] = /«(.*?)»/.exec(call) ?? [];
    return choice
      ? words.split(" ").flatMap((word) => expand(call.replace(choice, () => word)))
      : [call.trim()];
  };
  return text.split(";").flatMap(expand);
}

const PERIODS = "millennium century decade year quarter month week day isoyear";

/** Each of these must run. The columns are in spark-calls.ts. */
const CALLS = {
  logic: `b AND n > 0; b OR n > 0; NOT b; n IS NULL; n IS NOT NULL; coalesce(n, k, 3); «greatest least»(x, y); nullif(n, k);
    n <> 0 AND (k // n > 1 OR k // n < -1); n = 0 OR k // n > 1; CASE WHEN n <> 0 THEN k // n ELSE 0 END; n IS NOT DISTINCT FROM k;
    CASE WHEN n > 99 THEN 1 // 0 END; n + i * i; coalesce(i, y); coalesce(wide, y)`,
  comparisons: `x «= < >=» y; x «= >» 0; «i u» «= <» x; wide «= < >» fine; fine <= wide; wide BETWEEN -fine AND fine; s < p; d < t; ms = ns; n BETWEEN -1 AND k; u > i; f = 0.1; bytes < 'b'::blob;
    n IN (1, 2, NULL); x IN (0, 'nan'::double, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10); s IN ('', 'abc', '𝄞é😀b'); u IN (7, 18446744073709551615);
    m IN (0.5, -15.45); d IN ('2024-02-29', '1582-10-10'); b IN (true); f IN (0.1, 0); l «= <» [1, NULL, 1]; r «= >» {a: 1, b: 'x'};
    words < ['b']; [m, -m] < [0.5, 1]; [y] = [-y]; [wide] < [-7::hugeint]; [fine] >= [-2.5]; (d, t, u, b) < (DATE '1970-01-01', TIMESTAMP '1970-01-01', 7::ubigint, true); [chr(k) || 'a'] <= [chr(1) || 'a']`,
  arithmetic: `«i u tiny m wide x» «+ - * // %» «n u»; fine «+ * %» m; x «/ // %» y; m / n; byte - tiny; -«i u tiny fine x f»; abs(«i tiny fine x»)`,
  rounding: `«floor ceil round»(«x f m fine»); round(«x m i u wide fine», «1 -1»); round(m, -40); round(x, 300)`,
  "casts of numbers": `«i u m fine x b»::«tinyint ubigint decimal(4,1) double float boolean»; x::«bigint decimal(18,3) utinyint»; f::«double integer decimal(5,1)»;
    wide::«float decimal(38,5)»; try_cast(«i m x» AS «utinyint integer decimal(3,1) float»); try_cast(x AS decimal(18,3))`,
  "casts of text": `«i u m fine wide b d t z ms ns clock id bytes»::varchar; (m / 1)::decimal(2,2)::varchar; s::blob; bytes::uuid; id::blob;
    written::«tinyint bigint ubigint decimal(5,2) decimal(38,0) double float boolean uuid»; try_cast(written AS «utinyint bigint decimal(5,2) float boolean uuid»);
    try_cast(bytes AS uuid)`,
  "casts of times": `«d t ms ns»::«date timestamp timestamp_s timestamp_ns timestamptz»; «t ns»::time; try_cast(t AS timestamp_ns);
    iso::«date timestamp timestamp_ns»; try_cast(iso AS «date timestamptz timestamp_s timestamp_ms timestamp_ns»)`,
  text: `«trim ltrim rtrim»(s); «trim ltrim rtrim»(s, p); length(«s bytes l pairs»); substring(s, «2 n i»); substring(s, «2 0 n i y», «1 k i»); s[n];
    replace(s, p, '$1'); concat(s, n, d); s || p; bytes || bytes; «lower upper»(s); «contains starts_with ends_with»(s, p); s «LIKE ILIKE» p;
    s LIKE '«a% %b %b% a%b%c %X%X% _ _é_b %\\ l1_l2% %😀_ A.b*%»'; s LIKE 'a!%b!__\\' ESCAPE '!'; s LIKE '_%%b%_c_' ESCAPE '%'`,
  "parts of times": `date_part('«${PERIODS} dow isodow doy epoch»', «d t»); date_part('«year hour minute second millisecond nanosecond epoch»', ns); hour(clock); microsecond(ms)`,
  "arithmetic of times": `date_trunc('«${PERIODS} hour second»', t); date_trunc('«month minute»', ns); date_diff('«${PERIODS} hour microsecond»', d, t); d «+ -» «n i»; d - d;
    «d t ns» + INTERVAL '«1 -14» «month day hour»'; t + to_months(n); d + to_years(k); t - to_days(n); clock + INTERVAL 90 MINUTE`,
  nested: `[n, k, NULL]; []; {a: s, "b.\`": l}; (n, s); r.«a b»; «l words»[«n i»]; pairs['a']; l::bigint[]; coalesce(l, [1, NULL]); coalesce(r, {a: 5, b: NULL});
    coalesce(pairs, map(['é'], [1])); CASE WHEN b THEN [{a: 1.5, b: DATE '2020-01-01', c: -0.5::float, d: true, e: 200::utinyint}] END`,
  maths: `«sqrt exp ln log2 log10 cbrt sin cos tan cot asin acos atan sinh cosh tanh atanh even degrees radians signbit sign isnan»(x); «pow atan2»(x, y); pow(y, x);
    ceil(log2(pow(2, k - 35))); «trunc round_even»(«x m i», «0 1 -1»); «round trunc»(x, n); «i tiny byte» «& |» «n byte»; xor(i, k); ~«i byte»; «i tiny» «<< >>» k; bit_count(«i tiny»)`,
  "more text": `«left right»(s, «n i»); s[«n i»:«k i»]; bytes[n:k]; instr(s, p); split_part(s, p, n); string_split(s, p); concat_ws(p, s, n, words); «lpad rpad»(s, k, p);
    repeat(«s bytes», n); translate(s, «p 'aXa'», «'😀y' 'z'»); «hex md5 sha1 sha256 url_encode ascii unicode»(s); «hex bin»(i); to_base64(repeat(s, 12)); to_base(i, n, k);
    «unhex from_base64»(«written to_base64(s)»); chr(«i k 65279+k 128512+k 55290+k»); levenshtein(s, p); decode(unhex(hex(n)))`,
  patterns: String.raw`regexp_matches(s, '«^a b$ \d\n (?m)^l2 (?i)É \bb \B[^😀\w] [[:upper:]]{2} ^.{4}$ \pL\s (a|X)b»'); s SIMILAR TO 'a.*'; s GLOB '[!a]*'; s «~* !~ !~*» 'a.';
    regexp_extract(s, '(a)|(X+)(.?)', «0 1 2»); regexp_extract_all(s, '(\w)X*', «0 1»); regexp_split_to_array(s, '[aX😀]');
    regexp_replace(s, '«(X|é) (a*) (^|b)»', '$\11\\😀'); regexp_replace(s, '(X|é)', '[\1\0]', 'gi')`,
  "more times": `strftime(«d t ns», '%Y %y %m %-d %j %H %I:%M:%S %p %g %f %n %w %u %U %W %V %G %a %A %b %B é%z'); make_date(«k i», n, n); make_time(n, k, m); last_day(«d t»); dayname(d);
    time_bucket(INTERVAL '«5 7» «minute month»', t); epoch_ms(t); timezone('«America/New_York asia/kolkata +05:30»', «t z»)`,
  lists: `list_transform(l, lambda a, at: a * at + n); list_transform(l, lambda a: list_transform(l, lambda c: k // (a - c + 1))); list_filter(l, lambda a: a > n);
    list_reduce(l, lambda a, c, at: a + c * at, k); list_reduce(words, lambda a, c: a || c); l[«n i»:«k -1»]; l[n:k:«n -2»]; list_position(l, n); list_contains(«[y,0] [x]», -y);
    list_sort(«l words [x,y,-y] [r,NULL,r]», '«ASC DESC»'); list_sort(l, 'ASC', 'NULLS FIRST'); list_select(l, [n, 1]); list_where(l, [b, true]); list_zip(l, words); flatten([l, NULL, l]); list_bool_«and or»([b, n > 0]); l <@ [1, n];
    struct_«position contains»((n, 1), 1); map_from_entries([(coalesce(s, ''), n)]); l || [n];
    «list_sum list_min list_max list_count list_distinct list_mode»(l); list_sum([x, y]); array_to_string(words, p); range(«n -9,n,2»); map_keys(pairs); map([s, p], [n, 1]); pairs[p];
    list_stddev_samp(l); list_distance([1.5, place], [place, 2.0])`,
};

const SAMPLES = {
  s: { kind: "string" },
  k: { kind: "int", bits: 64, signed: true },
  t: { kind: "timestamp", unit: "us" },
  l: { kind: "list", item: { kind: "int", bits: 32, signed: true } },
  pairs: { kind: "map", key: { kind: "string" }, value: { kind: "int", bits: 32, signed: true } },
  r: {
    kind: "struct",
    members: [
      { name: "a", type: { kind: "int", bits: 32, signed: true } },
      { name: "b", type: { kind: "string" } },
    ],
  },
  id: { kind: "uuid" },
  "'day'": "day",
  "'sum'": "sum",
  "'UTC'": "UTC",
};

function tuplesOf(count) {
  return count === 0
    ? [[]]
    : tuplesOf(count - 1).flatMap((tuple) => Object.keys(SAMPLES).map((name) => [...tuple, name]));
}

/** No sample of text is a date, so such a call would only fail. */
function parsesMoment({ operation, type, inputs = [] }) {
  return (operation === "parse" && isMoment(type)) || inputs.some(parsesMoment);
}

/** A call on the first samples that have a spelling. It is null if none has, and unset if the function takes none of them. */
function sampleCall({ names, syntax, arity: [least, most] }) {
  const [name, count] = [names[syntax ? 1 : 0], Math.min(Math.max(least, 1), most)];
  let binds = false;
  for (const tuple of name && count <= 3 ? tuplesOf(count) : [])
    try {
      const bound = call(
        name,
        ...tuple.map((own) => (SAMPLES[own].kind ? column(own, SAMPLES[own]) : SAMPLES[own])),
      );
      if (count > 0 && columnsIn(bound).length === 0) continue;
      binds = true;
      if (parsesMoment(bound)) continue;
      new ExpressionWriter().of(bound);
      return `"${name}"(${tuple})`;
    } catch (error) {
      if (error.code !== "INVALID_QUERY") throw error;
    }
  return binds ? null : undefined;
}

const reached = new Set();
const spellings = [...OPERATIONS.values()]
  .filter(({ spark }) => spark)
  .map((operation) => [operation, operation.spark]);
for (const [operation, spelling] of spellings)
  operation.spark = (...given) => {
    const spelt = spell(spelling, ...given);
    if (spelt !== undefined) reached.add(operation.name);
    return spelt;
  };
afterAll(() => {
  for (const [operation, spelling] of spellings) operation.spark = spelling;
});

const { SPARK_ALL } = process.env;

test.each(Object.entries(CALLS).slice(0, SPARK_ALL ? Infinity : 1))("%s", async (_, text) => {
  expect((await runner.compare(callsIn(text))).join("\n")).toBe("");
});

test.runIf(SPARK_ALL).each(["4 Mar 2026", "44-3-15 (BC)", "Epoch", "2026-03-04 24:00:00"])(
  "the date %s is refused at its row, and never taken for a null",
  async (text) => {
    const build = (engine) => engine.sql("SELECT try_cast(text AS date) FROM $1", [engine.from([{ text }])]);
    expect(await verdictOn(engines, build)).toMatch(/^refused: .*not ISO 8601/);
  },
);

test.runIf(SPARK_ALL)("a call of each function agrees or is refused", async () => {
  const functions = Object.values(sectionsOf(functionsOf))
    .slice(0, -2)
    .flat()
    .filter(({ names }) => names.length > 0);
  const before = new Set(reached);
  const calls = functions.map(sampleCall);
  // Spark has not seen those.
  for (const name of reached) if (!before.has(name)) reached.delete(name);
  // Each engine reads the clock at another moment.
  const running = calls.filter((text) => text && !/^"(now|current_localtime(stamp)?|today)"/.test(text));
  const namesWith = (outcome) =>
    functions.filter((_, place) => calls[place] === outcome).map(({ names }) => names[0]);
  console.log(
    `${running.length} ran.\nRefused: ${namesWith(null).join(" ")}\nTake no sample: ${namesWith(undefined).join(", ")}`,
  );
  // Spark's parser is slow on a long query.
  for (let at = 0; at < running.length; at += 30)
    expect((await runner.compare(running.slice(at, at + 30))).join("\n")).toBe("");
});

test
  .runIf(SPARK_ALL)
  .each([
    "SELECT (SELECT a FROM (VALUES (1), (2)) v(a))",
    "PIVOT (FROM (VALUES ('a', 1), ('b', 2), ('c', 3), (NULL, 4)) v(k, n)) ON k IN ('a', 'b') USING sum(n)",
    "SELECT a, b, avg(a), avg(a / 2) FROM (VALUES (1, 1), (2, 1), (4, NULL)) v(a, b) GROUP BY ROLLUP (b, a) ORDER BY ALL",
    "SELECT sem(a), first(a ORDER BY b DESC, a), histogram(a, [1, 2]) FROM (VALUES (1, 1), (2, 1), (4, NULL)) v(a, b)",
  ])("a step that only the planner calls: %s", async (text) => {
  expect(await verdictOn(engines, (engine) => engine.sql(text))).toBe("same");
});

test.runIf(SPARK_ALL)("the calls above reach every spelling", () => {
  const names = spellings.map(([{ name }]) => name);
  // One that gives nulls for faults has the spelling of the operation that it is made of.
  expect(names.filter((name) => !reached.has(name) && !name.startsWith("try ")).join(" ")).toBe("");
});
