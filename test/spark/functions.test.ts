import { afterAll, expect, test } from "vitest";
import { bothEngines } from "../support/spark.ts";
import { callRunner } from "../support/spark-calls.ts";

const runner = await callRunner(bothEngines());
afterAll(runner.close);

/** Calls are set apart by semicolons, and each stands for one with each word of every «…» in it. */
function callsIn(text) {
  const expand = (call) => {
    const [choice, words] = /«(.*?)»/.exec(call) ?? [];
    return choice ? words.split(" ").flatMap((word) => expand(call.replace(choice, () => word))) : [call.trim()];
  };
  return text.split(";").flatMap(expand);
}

const PERIODS = "millennium century decade year quarter month week day isoyear";

/** Each of these must run. The columns are in spark-calls.ts. */
const CALLS = {
  logic: `b AND n > 0; b OR n > 0; NOT b; n IS NULL; n IS NOT NULL; coalesce(n, k, 3); «greatest least»(x, y); nullif(n, k);
    n <> 0 AND (k // n > 1 OR k // n < -1); n = 0 OR k // n > 1; CASE WHEN n <> 0 THEN k // n ELSE 0 END; n IS NOT DISTINCT FROM k;
    CASE WHEN n > 99 THEN 1 // 0 END; n + i * i; coalesce(i, y); coalesce(wide, y)`,
  comparisons: `x «= < >=» y; x «= >» 0; «i u» «= <» x; wide «= < >» fine; fine <= wide; s < p; d < t; ms = ns; u > i; f = 0.1; bytes < 'b'::blob;
    n IN (1, 2, NULL); x IN (0, 'nan'::double, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10); s IN ('', 'abc', '𝄞é😀b'); u IN (7, 18446744073709551615);
    m IN (0.5, -15.45); d IN ('2024-02-29', '1582-10-10'); b IN (true); f IN (0.1, 0); l «= <» [1, NULL, 1]; r «= >» {a: 1, b: 'x'};
    words < ['b']; [m, -m] < [0.5, 1]; [y] = [-y]`,
  arithmetic: `«i u tiny m wide x» «+ - * // %» «n u»; fine «+ * %» m; x «/ // %» y; m / n; byte - tiny; -«i u tiny fine x f»; abs(«i tiny fine x»)`,
  rounding: `«floor ceil round»(«x f m fine»); round(«x m i u wide fine», «1 -1»); round(m, -40); round(x, 300)`,
  "casts of numbers": `«i u m fine x b»::«tinyint ubigint decimal(4,1) double float boolean»; x::«bigint decimal(18,3) utinyint»; f::«double integer decimal(5,1)»;
    wide::«float decimal(38,5)»; try_cast(«i m x» AS «utinyint integer decimal(3,1) float»); try_cast(x AS decimal(18,3))`,
  "casts of text": `«i u m fine wide b d t z ms ns clock id bytes»::varchar; (m / 1)::decimal(2,2)::varchar; s::blob; bytes::uuid; id::blob;
    written::«tinyint bigint ubigint decimal(5,2) decimal(38,0) double float boolean uuid»; try_cast(written AS «utinyint bigint decimal(5,2) float boolean uuid»);
    try_cast(bytes AS uuid)`,
  "casts of times": `«d t ms ns»::«date timestamp timestamp_s timestamp_ns timestamptz»; «t ns»::time; try_cast(t AS timestamp_ns)`,
  text: `«trim ltrim rtrim»(s); «trim ltrim rtrim»(s, p); length(«s bytes l pairs»); substring(s, «2 n i»); substring(s, «2 0 n i y», «1 k i»); s[n];
    replace(s, p, '$1'); concat(s, n, d); s || p; bytes || bytes; «lower upper»(s); «contains starts_with ends_with»(s, p); s «LIKE ILIKE» p;
    s LIKE '«a% %b %b% a%b%c %X%X% _ _é_b %\\ l1_l2% %😀_ A.b*%»'; s LIKE 'a!%b!__\\' ESCAPE '!'; s LIKE '_%%b%_c_' ESCAPE '%'`,
  "parts of times": `date_part('«${PERIODS} dow isodow doy epoch»', «d t»); date_part('«year hour minute second millisecond nanosecond epoch»', ns); hour(clock); microsecond(ms)`,
  "arithmetic of times": `date_trunc('«${PERIODS} hour second»', t); date_trunc('«month minute»', ns); date_diff('«${PERIODS} hour microsecond»', d, t); d «+ -» «n i»; d - d;
    «d t ns» + INTERVAL '«1 -14» «month day hour»'; t + to_months(n); d + to_years(k); t - to_days(n); clock + INTERVAL 90 MINUTE`,
  nested: `[n, k, NULL]; []; {a: s, "b.\`": l}; (n, s); r.«a b»; «l words»[«n i»]; pairs['a']; l::bigint[]; coalesce(l, [1, NULL]); coalesce(r, {a: 5, b: NULL});
    coalesce(pairs, map(['é'], [1])); CASE WHEN b THEN [{a: 1.5, b: DATE '2020-01-01', c: -0.5::float, d: true, e: 200::utinyint}] END`,
};

test.each(Object.entries(CALLS))("%s", async (_, text) => {
  expect(await runner.compare(callsIn(text), process.env.SPARK_ALL)).toEqual([]);
});
