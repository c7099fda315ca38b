// The functions of time against DuckDB, on generated columns. Values are compared as text, so their types count too.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { makeData, makeVector, Table, Timestamp, TimeUnit, vectorFromArray } from "apache-arrow";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Engine } from "../../../src/index.ts";

const folder = mkdtempSync(join(tmpdir(), "spillway-time-"));
const engine = new Engine({ memoryLimit: "32MiB", threads: 0 });
const duckdb = await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();

const draw = (seed, count) => `(hash(id, ${seed}) % ${count})::bigint`;
const around = (seed, reach) => `(${draw(seed, 2 * reach + 1)} - ${reach})`;
const orNull = (seed, value) => `case when ${draw(seed, 19)} > 0 then ${value} end`;
const oneOf = (seed, texts) => `[${texts.map((text) => `'${text}'`)}][1 + ${draw(seed, texts.length)}]`;
const EDGES = [
  "1970-01-01",
  "1969-12-31 23:59:59.999999",
  "2000-02-29 12:00",
  "2021-01-31",
  "2021-02-28 23:59:59",
  "2024-12-30",
  "2021-01-03 00:00:00.5",
  "0100-01-01",
  "9999-01-31",
];
const moment = (seed) =>
  orNull(
    seed,
    `if(id % 4 = 0, ${oneOf(seed + 1, EDGES)}::timestamp, make_timestamp(${around(seed + 2, 4e15)}))`,
  );

const PLAIN = `select id, ${moment(1)} a, ${moment(5)} b, b::date d, a::time t, ${orNull(9, around(10, 40))}::int n,
  ${around(11, 30)}::int as months, ${orNull(12, around(13, 70))}::int as days, ${around(14, 3e11)} micros, ${around(15, 4000)} / 128 x,
  ${oneOf(16, ["year", "Month", "days", "h", "minute", "second", "ms", "decade", "quarter", "epoch"])} unit,
  ${orNull(17, oneOf(18, ["Europe/Berlin", "america/new_york", "Asia/Kathmandu", "UTC", "UTC+3"]))} place,
  ${orNull(19, oneOf(20, ["", "é", "1 day", "1.5 months", "-2 yrs 3 mons", "1.55 years", "1.1 quarter", "1.5 weeks", "@ 3 h ago", "1 day -02:03:04.5", "47.210 ", "100:00", "1day2hours", "1 fortnight", "1 2", "3000000000 days"]))} spelt
  from range(600) t(id)`;
const WITH_INTERVALS =
  "(select *, to_months(months) + to_days(days) + to_microseconds(micros) i, to_days(n) + to_hours(days * 12) j from plain)";

async function register(name, select) {
  const path = join(folder, `${name}.parquet`);
  await duckdb.run(
    `set TimeZone = 'UTC'; copy (${select}) to '${path}'; create view ${name} as from '${path}'`,
  );
  engine.register(name, engine.read(path));
}

beforeAll(() => register("plain", PLAIN));

afterAll(async () => {
  await engine.close();
  duckdb.closeSync();
  rmSync(folder, { recursive: true });
});

/** A call is SQL for both, or a pair with DuckDB's second. */
async function expectCalls(calls, from = WITH_INTERVALS, shown = "a::varchar, b::varchar, i::varchar, n, x") {
  const select = (side) =>
    `select ${calls.map((call, place) => `(${Array.isArray(call) ? call[side] : call})::varchar c${place}`)}, ${shown} from ${from} order by id`;
  const wanted = (await duckdb.runAndReadAll(select(1))).getRows();
  const found = (await engine.sql(select(0)).toArray()).map(Object.values);
  expect(found.length).toBe(wanted.length);
  const differences = calls.flatMap((call, place) => {
    const row = wanted.findIndex((values, at) => values[place] !== found[at][place]);
    return row < 0
      ? []
      : `${call} is ${found[row][place]}, not ${wanted[row][place]}, for ${wanted[row].slice(calls.length)}`;
  });
  expect(differences).toEqual([]);
}

const each = (words, call) => words.split(" ").flatMap(call);
const UNITS =
  "millennium century decade year quarter month week day hour minute second millisecond microsecond";

test("strftime", () =>
  expectCalls([
    ...each(
      "a A w u d -d b h B m -m y -y Y G H -H I -I p M -M S -S f g z Z j -j U V W c x X T %",
      (letter) => `strftime(a, 'é%${letter}.')`,
    ),
    "strftime('%d/%m/%Y %H', d)",
    "strftime(make_timestamp_ns(micros * 1001), '%S.%n')",
    "strftime(a::timestamptz, '%c%z %Z')",
    "strftime(make_date(n * 700, 3, 1), '%Y %y')",
    "strftime(a, null)",
    "dayname(a) || monthname(d)",
  ]));

test("strptime", () => {
  const formats = [
    "%Y-%m-%d %H:%M:%S.%f",
    "%d/%b/%Y:%H:%M:%S",
    "%A, %-d %B %y  %-I:%M %p",
    "%Y%m%d",
    "%Y %j",
    "%Y %U %w",
    "%Y %W %w",
    "%G-W%V-%u",
    "%G",
    "%Y é %W",
    "%S.%g",
    "%H:%M",
  ];
  return expectCalls([
    ...formats.map((format) => `strptime(strftime(a, '${format}'), '${format}')`),
    ...formats.map(
      (format) =>
        `epoch_us(try_strptime(upper(substring(strftime(a, '${format}'), 1 + abs(n) % 2, abs(days) // 2)), '${format}'))`,
    ),
    "strptime(strftime(a, '%c') || if(n > 0, ' +0530', '\t-08:00 '), '%c %z')",
    "strptime(strftime(a, '%c ') || place, '%c %Z')",
    "strptime(abs(n) || '.123456789', '%S.%n')",
    "strptime(strftime(a, '%m/%d/%Y'), ['%d/%m/%Y', '%m/%d/%Y'])",
    "try_strptime(n || '-' || days, ['%m-%d', '%H-%M'])",
    "try_strptime(spelt, '%d day')",
    "try_strptime('2022 Nowhere', '%Y %Z')",
  ]);
});

test("parts, and times made of them", () =>
  expectCalls([
    ...each("yearweek julian era last_day days_in_month epoch_ms epoch_us date", (name) => [
      `${name}(a)`,
      `${name}(d)`,
    ]),
    ...each("epoch_ms epoch_us epoch_ns timezone_minute", (name) => `${name}(t)`),
    "date_part(unit, a)",
    "date_trunc(unit, a)",
    "date_diff(unit, a, b)",
    "date_sub(unit, a, b)",
    "date_part(['year', 'dow'], a).dow",
    "make_date(year(a), month(a), day(a))",
    "make_date({year: n + 50, month: 2, day: 28})",
    "make_date(n * 1000)",
    "make_time(hour(a), minute(a), abs(x * 2) % 60)",
    "make_timestamp(year(a), month(a), day(a), hour(b), minute(b), abs(x * 2) % 60)",
    "make_timestamptz(year(a), month(a), day(a), hour(b), minute(b), 1.5, place)",
    ...each(
      "make_timestamp make_timestamp_ms make_timestamp_ns epoch_ms make_timestamptz",
      (name) => `${name}(micros)`,
    ),
    ...each("n x micros/1000 1.25", (seconds) => `to_timestamp(${seconds})`),
    "d + t",
  ]));

test("a cast takes looser spellings than a file does", async () => {
  const dates = [
    "2020 1 2",
    "2020\\01\\02",
    "44-03-15 (BC)",
    "0001-02-29 (bc)",
    "0002-02-29 (BC)",
    "-8-1-1",
    "800/1/1",
    "2020-13-1",
    "2020 1-2",
    "é",
  ];
  const times = ["", "   1:2:3", "T24:00:00", " 10:1:1.1234567891", " 1:2:3+05:30", " 1:60", " 1"];
  const text = `${oneOf(1, dates)} || ${oneOf(2, times)}`;
  await register(
    "spellings",
    `select id, ${text} as text, ${oneOf(1, [...dates, "epoch", "5881580-07-10", "5881581-01-01"])} as date, ${oneOf(2, ["11:", "11:1", "1:2:3.", "11", "25:0", ""])} as time from range(300) t(id)`,
  );
  await expectCalls(
    [
      "try_cast(text as timestamptz)",
      "try_cast(date as date)",
      "try_cast(time as time)",
      "timestamptz '2021-03-14 02:30:00 America/New_York'",
    ],
    "spellings",
    "text, date, time",
  );
});

test("the time between two", () =>
  expectCalls([
    ...each(UNITS, (unit) => `date_sub('${unit}', a, b)`),
    "date_sub('minute', t, b::time)",
    "age(a, b)",
    "age(d, a)",
    "a - b",
    "a - d",
    "b + (a - b)",
    "range(a, a + to_hours(n), to_minutes(days * 7 + 1))[-1]",
    "generate_series(d, d + 3, interval 1 day)[-1]",
    "epoch(a - b)::decimal(18, 3)",
  ]));

test("time_bucket", () =>
  expectCalls([
    ...["7 us", "15 minutes", "5 hours", "1 day 1 hour", "2 weeks", "1 month", "7 months", "3 years"].flatMap(
      (width) =>
        ["a", "d", "t", "a, b", "d, a::date", "a, j", "d, interval 6 hours", "t, b::time"].map(
          (rest) => `time_bucket(interval '${width}', ${rest})`,
        ),
    ),
    "time_bucket(if(n > 0, to_months(n), to_hours(1 - n)), a, b)",
    "time_bucket('1 hour', a)",
    ...["1 day", "5 hours", "1 month"].map(
      (width) => `time_bucket(interval '${width}', a::timestamptz, 'America/New_York')`,
    ),
  ]));

test("intervals", () =>
  expectCalls([
    ...each(
      "i -i i+j i-j i*n n*j i*x i/7 j/(x+0.3) a+i i+d a-j t+i t-j i<j i>=j j=to_hours(n*24+days*12) j<>to_days(n) normalized_interval(i) coalesce(j,i) nullif(j,to_days(n))",
      (call) => call,
    ),
    ...each(
      "millennium century decade year quarter month day hour minute second millisecond microsecond nanosecond epoch_ms epoch_us epoch_ns",
      (name) => `${name}(i * 20)`,
    ),
    ...each(UNITS, (unit) => [`date_trunc('${unit}', i * 99)`, `interval (n) ${unit}`]),
    ["greatest(i, j)", "if(i < j, j, coalesce(i, j))"],
    "j in ('36 hours', '0 days')",
    "i * 40 < j * 900",
    "to_months(n * 50000000) < to_days(days * 30000000)",
    "epoch(i)::decimal(18, 3)",
    "date_part(unit, j)",
    "year(to_days(n))",
    "to_seconds(x) + to_milliseconds(n)",
    "try_cast(spelt as interval)",
    "i::varchar::interval",
    "a + '90 minutes'",
    "j between '-1 month' and interval 240 hours",
    "j in (interval 36 hours, interval '1 month', interval 0 day)",
    "[j] < [i]",
    "rank() over (order by j)",
    "count(*) over (partition by j)",
    "count(*) over (order by j range between interval 3 days preceding and interval 12 hours following)",
    "count(*) over (order by a range between to_years(abs(months)) + interval 1 hour preceding and current row)",
    "timestamp '2000-01-01' + to_seconds(abs(micros) // 5)",
  ]));

test.each([
  "select epoch_us(j) k, count(*) n from t group by j",
  "select epoch_us(j) k, count(*) n from t group by rollup (j, n > 0)",
  "select count(distinct j) k, count(distinct [j]) n from t",
  "select epoch_us(j) k, 0 n from (select j from t except select to_days(n) from t)",
  "select distinct on (j) epoch_us(j) k, id n from t order by j, id",
  "select t.id k, u.id n from t join t u using (j)",
  "select id k, (select count(*) from t u where u.j < o.j) n from t o",
  "select id k, 0 n from t where j in (select to_months(n) from t)",
  "select id k, count(*) n from (from t where n > 0 and days > 0), range(timestamp '2020-01-01', timestamp '2020-03-01', j) group by id",
  "select id k, 0 n from t order by j desc, id limit 20",
])("intervals in keys and steps: %s", async (query) => {
  const text = `with t as ${WITH_INTERVALS} select k::varchar k, n::varchar n from (${query}) order by all`;
  expect(await engine.sql(text).toArray()).toEqual((await duckdb.runAndReadAll(text)).getRowObjects());
});

test("a sum of intervals is exact, and its hours become days only where they must", async () => {
  const waits =
    "select timestamp '2020-01-02 23:00' - make_timestamp(1577836800000000 + 0 * id) wait, id from range(200000) t(id)";
  const query = `select sum(wait)::varchar, avg(wait)::varchar, (sum(wait) filter (id < 2))::varchar, avg(wait) filter (id < 0),
    (avg(to_months(id)) filter (id in (0, 1, 3)))::varchar, (avg(to_days(id // 6)) filter (id < 7))::varchar from (${waits})`;
  expect((await engine.sql(query).toArray()).flatMap(Object.values)).toEqual([
    "391666 days 16:00:00",
    "1 day 23:00:00",
    "2 days 46:00:00",
    null,
    "1 month 10 days",
    "03:25:42.857142",
  ]);
});

const ZONES = [
  "America/New_York",
  "Europe/Dublin",
  "Australia/Lord_Howe",
  "Asia/Kolkata",
  "America/Sao_Paulo",
];

describe.each(ZONES)("in %s", (zone) => {
  /** Instants around each change of clocks in some years, and others from long before zones to long after. */
  beforeAll(async () => {
    await duckdb.run(`set TimeZone = '${zone}'; create or replace table zoned as
      with days as (select to_timestamp(epoch(make_date(year, 1, 1)) + day * 86400) t from unnest([1987, 2011, 2018]) y(year), range(366) d(day)),
      instants as (
        select t + to_minutes(step * 30) z from days, range(-50, 100) s(step) where timezone(t) <> timezone(t + interval 24 hours)
        union all select to_timestamp(if(id < 3, id * 3e12 + 1e10, ${around(1, 12)} * 1e9 + ${draw(2, 2e7)})) from range(40) t(id)
        union all select null)
      select row_number() over (order by z)::int id, z from instants`);
    const rows = (await duckdb.runAndReadAll("select id, epoch_us(z) from zoned order by id")).getRows();
    const nullBitmap = new Uint8Array(Math.ceil(rows.length / 8));
    for (const [row, [, micros]] of rows.entries())
      nullBitmap[row >> 3] |= Number(micros !== null) << (row & 7);
    const data = BigInt64Array.from(rows, ([, micros]) => micros ?? 0n);
    const z = makeVector(makeData({ type: new Timestamp(TimeUnit.MICROSECOND, zone), data, nullBitmap }));
    engine.register(
      "zoned",
      engine.from(new Table({ id: vectorFromArray(Int32Array.from(rows, ([id]) => id)), z })),
    );
  });
  afterAll(() => duckdb.run("set TimeZone = 'UTC'"));

  test("the calendar goes by a timestamp's own zone", () => {
    const other = "(z + to_hours(id % 60 - 30))";
    const instants = [
      `make_timestamp(epoch_us(z)) at time zone '${zone}'`,
      ...each("year month week day", (unit) => `date_trunc('${unit}', z)`),
      ...["1 day", "-1 day", "1 month", "1 day 1 hour", "90 minutes"].map(
        (interval) => `z + interval '${interval}'`,
      ),
      "z + to_months(id % 2) + to_days(id % 3)",
    ];
    return expectCalls(
      [
        ...instants.map((instant) => `epoch_us(${instant})`),
        ...each(
          "year day hour minute dayofweek week yearweek epoch_us timezone timezone_hour timezone_minute last_day dayname",
          (name) => `${name}(z)`,
        ),
        "z::date",
        ["z::time", "z::timestamp::time"],
        ["z", "strftime(z, '%c%z')"],
        "strftime(z, '%c %z %Z')",
        `timezone('${zone}', z)`,
        "z at time zone 'Asia/Tokyo'",
        ["epoch_us(time_bucket(interval 1 day, z))", "epoch_us(date_trunc('day', z))"],
        ...each("month day", (unit) => [
          [`date_diff('${unit}', z, ${other})`, `date_diff('${unit}', z::date, ${other}::date)`],
        ]),
        `date_sub('month', z, ${other} + interval 720 hours)`,
        `date_sub('hour', z, ${other})`,
      ],
      "zoned",
      "z::varchar",
    );
  });
});
