import { describe, expect, test } from "vitest";
import { col } from "../../src/index.ts";
import { expectAsDuckDb, failure, valueComputer } from "../support/duckdb-expressions.ts";

/** Of every magnitude up to 2^bits, with either sign. */
const spread = (bits, salt) =>
  `((hash(i, ${salt}) >> (64 - ${bits} + i % 20)::ubigint)::bigint * (1 - 2 * (hash(i, ${salt}, 1) % 2)::int))`;

const MOMENTS = `select
  case when i % 50 > 0 then date '1970-01-01' + ${spread(25, 1)}::int end as d,
  make_date((i // 14 * 100 - 1000 + i // 14 % 2 * 3)::int, 12, 25) + (i % 14)::int as turn,
  make_timestamp(${spread(61, 2)}) as us,
  make_timestamp(${spread(51, 3)} * 1000)::timestamp_ms as ms,
  make_timestamp_ns(${spread(52, 4)} * 1000) as ns,
  time '00:00' + to_microseconds(${spread(50, 5)}) as t,
  ${spread(6, 6)} % 30 + i % 5 as n
  from range(560) as r(i)`;

const COLUMNS = ["d", "turn", "us", "ms", "ns"];
const OF_DAYS = ["millennium", "century", "decade", "year", "quarter", "month", "week", "day"];
const OF_CLOCK = ["hour", "minute", "second", "millisecond", "microsecond"];
const isDate = (name) => name === "d" || name === "turn";
const each = (names, units, build) => names.flatMap((name) => units.map((unit) => build(name, unit)));
const keptType = (name, unit) => (isDate(name) && !OF_CLOCK.includes(unit) ? "date" : "timestamp");

describe("as in DuckDB", () => {
  test("extract", () => {
    const extract = (name, part) => [col(name).extract(part), `date_part('${part}', ${name})`];
    return expectAsDuckDb(MOMENTS, [
      ...each(COLUMNS, [...OF_DAYS, ...OF_CLOCK, "dayOfWeek", "isodow", "DOY", "isoyear"], extract),
      ...each(["t"], [...OF_CLOCK, "epoch"], extract),
      ...each(["d", "ns"], ["epoch", "Years", "mins"], extract),
      ...COLUMNS.map((name) => [col(name).extract("nanosecond"), `microsecond(${name}) * 1000`]),
    ]);
  });

  test("truncate", () =>
    expectAsDuckDb(
      MOMENTS,
      each(["d", "turn", "us", "ms"], [...OF_DAYS, ...OF_CLOCK, "isoyear"], (name, unit) => [
        col(name).truncate(unit).cast(keptType(name, unit)),
        `date_trunc('${unit}', ${name})::${keptType(name, unit)}`,
      ]),
    ));

  test("addInterval", () =>
    expectAsDuckDb(MOMENTS, [
      ...each(["d", "turn", "us", "ms"], [...OF_DAYS, ...OF_CLOCK], (name, unit) => [
        col(name).addInterval(col("n"), unit).cast(keptType(name, unit)),
        `(${name} + interval (n) ${unit})::${keptType(name, unit)}`,
      ]),
      ...OF_CLOCK.map((unit) => [col("t").addInterval(col("n"), unit), `t + interval (n) ${unit}`]),
      [col("d").addInterval(col("n").cast("float64"), "days"), "d + n::int"],
    ]));

  test("diff", () => {
    const diff = ([a, b], unit) => [col(a).diff(col(b), unit), `date_diff('${unit}', ${b}, ${a})`];
    const pairs = [
      ["d", "turn"],
      ["us", "d"],
      ["ms", "us"],
    ];
    // Before the year 0, DuckDB's quarters begin a month late.
    const units = [...OF_DAYS.filter((unit) => unit !== "quarter"), ...OF_CLOCK, "isoyear"];
    return expectAsDuckDb(MOMENTS, [
      ...each(pairs, units, diff),
      [col("ns").diff("1995-03-15", "quarter"), "date_diff('quarter', date '1995-03-15', ns)"],
      [col("d").diff(new Date(1500), "second"), "date_diff('second', make_timestamp(1500000), d)"],
      [col("t").diff("12:30:00", "hour"), "date_diff('hour', time '12:30', t)"],
    ]);
  });
});

test("a finer unit gives a finer type, and a coarser one keeps the type", async () => {
  const compute = await valueComputer();
  const day = ["2024-01-31"];
  expect(await compute(day, "date", (x) => x.addInterval(1, "month"))).toEqual(["2024-02-29"]);
  expect(await compute(day, "date", (x) => x.truncate("week"))).toEqual(["2024-01-29"]);
  expect(await compute(day, "timestamp(s)", (x) => x.addInterval(-1, "ns").cast("string"))).toEqual([
    "2024-01-30 23:59:59.999999999",
  ]);
});

test("the calendar repeats every 400 years, to the ends of a date's range", async () => {
  const compute = await valueComputer();
  const days = ["1999-12-31", "2000-02-29", "2100-03-01"];
  for (const eras of [-14_000, -3005, 2995, 14_000]) {
    const far = (x) => x.addInterval(eras * 146_097, "day");
    const read = (build) => compute(days, "date", (x) => build(far(x), x));
    expect(await read((y, x) => y.diff(x, "month"))).toEqual(days.map(() => BigInt(eras * 4800)));
    expect(await read((y) => y.extract("year").sub(eras * 400))).toEqual([1999n, 2000n, 2100n]);
    expect(await read((y) => y.extract("dow"))).toEqual([5n, 2n, 1n]);
    expect(await read((y) => y.diff(y.truncate("year"), "day"))).toEqual([364n, 59n, 59n]);
  }
});

test("only the result has to fit", async () => {
  const compute = await valueComputer();
  expect(await compute(["9999-01-02"], "date", (x) => x.diff("9999-01-01", "ns"))).toEqual([
    86_400n * 10n ** 9n,
  ]);
  const far = (x) => x.addInterval(200_000_000, "millennium");
  expect(await compute(["2000-02-29"], "timestamp(s)", (x) => far(x).extract("year"))).toEqual([
    200_000_002_000n,
  ]);
  expect(await compute(["2000-02-29"], "timestamp(s)", (x) => far(x).extract("doy"))).toEqual([60n]);
});

test.each([
  ["2262-01-01", "timestamp(ns)", (x) => x.addInterval(1, "year"), "OVERFLOW", ', 1, "year") does not fit'],
  ["2000-01-01", "date", (x) => x.addInterval(2 ** 31, "day"), "OVERFLOW", "2000-01-01"],
  ["2000-01-01", "date", (x) => x.addInterval(2n ** 62n, "year"), "OVERFLOW", "does not fit date"],
  ["1677-12-01", "timestamp(ns)", (x) => x.truncate("year"), "OVERFLOW", "1677-12-01"],
  ["9999-01-01", "date", (x) => x.diff("1970-01-01", "ns"), "OVERFLOW", "int64"],
  ["2000-01-01", "date", (x) => x.addInterval(x.extract("day").div(2), "day"), "INVALID_INPUT", "0.5"],
  ["2000-01-01", "date", (x) => x.addInterval(1.5, "day"), "INVALID_QUERY", "whole number"],
  ["2000-01-01", "date", (x) => x.extract("yaer"), "INVALID_QUERY", 'Did you mean "year"?'],
  ["2000-01-01", "date", (x) => x.truncate("epoch"), "INVALID_QUERY", 'no unit "epoch"'],
  ["yesterday", "string", (x) => x.extract("year"), "INVALID_INPUT", "yesterday"],
  ["10:00:00", "time", (x) => x.extract("year"), "INVALID_QUERY", "a date or a timestamp"],
  ["10:00:00", "time", (x) => x.diff("2000-01-01", "hour"), "INVALID_QUERY", "a second time"],
])("%s as %s fails in %s", async (value, type, build, code, text) => {
  const compute = await valueComputer();
  await expect(compute([value], type, build)).rejects.toMatchObject(failure(code, text));
});

test("a literal spells a duration as a cast does, or as rows do", async () => {
  const compute = await valueComputer();
  const values = ["-100:30:00.25", "00:00:01.5", "02:00:00"];
  expect(await compute(values, "duration", (x) => x.isIn("-100:30:00.25", "PT1.5S"))).toEqual([
    true,
    true,
    false,
  ]);
  expect(await compute(values, "duration", (x) => x.gt("1:59:59"))).toEqual([false, false, true]);
});

test("text that spells no date is refused with an example", async () => {
  const compute = await valueComputer();
  await expect(compute(["2026-01-01"], "date", (x) => x.eq("2026-13-01"))).rejects.toMatchObject(
    failure("INVALID_QUERY", 'as "2026-03-04" is'),
  );
});

test("isIn passes over moments that no date equals", async () => {
  const compute = await valueComputer();
  const values = ["1970-01-01", "1970-01-02", null];
  const hours = Array.from({ length: 30 }, (_, hour) => new Date((hour + 1) * 3_600_000));
  expect(await compute(values, "date", (x) => x.isIn(hours))).toEqual([false, true, null]);
  expect(await compute(values, "date", (x) => x.isIn(hours.slice(0, 3)))).toEqual([false, false, null]);
});
