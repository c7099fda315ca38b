import { join } from "node:path";
import { makeData, makeVector, Table, Timestamp, TimeUnit } from "apache-arrow";
import { expect, test } from "vitest";
import { call, col } from "../../src/index.ts";
import { sqlFixture } from "../support/sql.ts";

const { engine, folder, expectSameAsDuckDb } = sqlFixture();

const valuesOf = async (query) => (await query.toArray()).flatMap(Object.values);

function inZone(zone, ...texts) {
  const data = BigInt64Array.from(texts, (text) => BigInt(Date.parse(text)));
  return engine.from(
    new Table({ at: makeVector(makeData({ type: new Timestamp(TimeUnit.MILLISECOND, zone), data })) }),
  );
}

test("workers format, parse, bucket and change zones", () =>
  expectSameAsDuckDb(`
    select strftime(hired, '%a %-d %B'), strptime(id || '/Mar/2020', '%d/%b/%Y'), time_bucket(interval 2 weeks, hired),
      epoch_ms(hired::timestamp at time zone 'Asia/Tokyo'), (hired::timestamp - timestamp '2020-01-01 10:00')::varchar
    from people`));

test("ISO text is cast where a time is needed, and is an instant for a zone", async () => {
  const at = col("at");
  const logs = engine.from([{ at: "2026-03-28T23:30:00Z" }, { at: "2026-03-29T20:30:00-02:00" }]);
  const query = logs.select({
    hour: at.extract("hour"),
    local: at.atTimeZone("Europe/Berlin").cast("string"),
  });
  expect(await valuesOf(query)).toEqual([23, "2026-03-29 00:30:00", 22, "2026-03-30 00:30:00"]);
});

test("what is made of ISO text is an instant too, with its nanoseconds where they are asked for", async () => {
  const at = col("at");
  const query = engine.from([{ at: "2026-03-28T23:30:00.123456789Z" }]).select({
    bucket: at.timeBucket("1 hour").atTimeZone("Europe/Berlin").cast("string"),
    hour: at.truncate("hour").atTimeZone("Europe/Berlin").cast("string"),
    nanos: call("epoch_ns", at).cast("string"),
    part: at.extract("nanosecond"),
    printed: at.strftime("%n %Z"),
  });
  const hour = "2026-03-29 00:00:00";
  expect(await valuesOf(query)).toEqual([hour, hour, "1774740600123456789", 123456789, "123456789 UTC"]);
});

test.each([
  ["2026-10-24T22:00Z", "generate_series(t, t + to_days(2), to_days(1))", [25, 26, 27]],
  ["2026-03-28T23:00Z", "generate_series(t, t + to_days(2), to_days(1))", [29, 30, 31]],
  ["2026-10-24T22:00Z", "range(t + to_days(2), t, -to_days(day(t) - 24))", [27, 26]],
])("from %s, %s has the midnights of its zone", async (start, series, days) => {
  const rows = inZone("Europe/Berlin", start).select({ t: col("at") });
  for (const from of [`$rows, ${series} s(v)`, `(select unnest(${series}) v from $rows)`])
    expect(await valuesOf(engine.sql(`select day(v), hour(v) from ${from} order by v`, { rows }))).toEqual(
      days.toSorted().flatMap((day) => [day, 0]),
    );
});

test("an hour that the clocks repeat is two hours", async () => {
  const hours = inZone("America/New_York", "2021-11-07T05:30Z", "2021-11-07T06:30Z");
  const hour = col("at").truncate("hour");
  const query = hours.select({
    hour: hour.cast("string"),
    since: col("at").diff(hour.addInterval(-2, "hour"), "hour"),
  });
  expect(await valuesOf(query)).toEqual(["2021-11-07 01:00:00-04", 2, "2021-11-07 01:00:00-05", 2]);
});

test("a zone may be an offset, and a cast to a timestamp stays in UTC", async () => {
  const query = inZone("+05:30", "2021-01-01T20:00Z").select({
    day: col("at").cast("date"),
    utc: col("at").cast("timestamp").cast("string"),
  });
  expect(await valuesOf(query)).toEqual(["2021-01-02", "2021-01-01 20:00:00"]);
  await expect(
    inZone("Mars/Olympus", "2021")
      .select({ day: col("at").extract("day") })
      .toArray(),
  ).rejects.toThrow('no time zone "Mars/Olympus"');
});

test("intervals come out with their three parts, and are written where they fit", async () => {
  const query = engine.sql(
    "select interval '14 months 3 days' + to_seconds(id + 0.5) i from people where id = 1",
  );
  const rows = [{ i: { months: 14, days: 3, nanoseconds: 1_500_000_000n } }];
  expect(await query.toArray()).toEqual(rows);
  for (const name of ["intervals.parquet", "intervals.arrow"]) {
    await query.write(join(folder, name));
    expect(await engine.read(join(folder, name)).toArray()).toEqual(rows);
  }
  for (const text of ["-1 day", "1 us"])
    await expect(
      engine.sql(`select interval '${text}'`).write(join(folder, "no.parquet")),
    ).rejects.toMatchObject({ code: "OVERFLOW" });
});

test.each([
  ["strftime(hired, '%Q')", "INVALID_QUERY", '"%Q"'],
  ["strftime(hired, name)", "INVALID_QUERY", "a constant string"],
  ["try_strptime(name, ['%Y', '%'])", "INVALID_QUERY", '"%"'],
  ["strptime(name, '%Y')", "INVALID_INPUT", '"Ada"'],
  ["strptime('9999.1', '%Y.%n')", "OVERFLOW", '"9999.1"'],
  ["year(name)", "INVALID_INPUT", '"Ada"'],
  ["name::interval", "INVALID_INPUT", '"Ada"'],
  ["hired at time zone 'Europe/Berlim'", "INVALID_QUERY", 'Did you mean "Europe/Berlin"'],
  ["hired at time zone name", "INVALID_INPUT", '"Ada"'],
  ["date_part(name, hired)", "INVALID_INPUT", '"Ada"'],
  ["time_bucket(interval '1 month 1 day', hired)", "INVALID_QUERY", "1 month 1 day"],
  ["time_bucket(to_days(id - 1), hired)", "INVALID_INPUT", "time_bucket("],
  ["make_date(2021, 2, 28 + id)", "INVALID_INPUT", "2021 and 2 and 29"],
  ["make_time(23, 59, 59 + id)", "INVALID_INPUT", "23 and 59"],
  ["to_days(pay::double)", "INVALID_INPUT", "120.5"],
  ["to_days(id * 3000000000)", "OVERFLOW", "does not fit interval"],
  ["to_hours(id * 3000000)", "OVERFLOW", "does not fit interval"],
  ["to_days(id) / 0", "OVERFLOW", "divides by zero, for 1 day"],
  ["to_timestamp(pay * 1e300)", "OVERFLOW", "does not fit"],
  ["dayofweek(to_days(id))", "INVALID_QUERY", "a date or a timestamp"],
  ["to_days(id) + 1", "INVALID_QUERY", "needs an interval"],
  ["hired + (id || ' ns')::interval", "INVALID_QUERY", "TIMESTAMP_NS"],
])("%s is %s", async (call, code, message) => {
  await expect(engine.sql(`select ${call} from people`).toArray()).rejects.toMatchObject({
    code,
    message: expect.stringContaining(message),
  });
});
