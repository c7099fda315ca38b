import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openOracle } from "../../../support/random-tables.ts";
import { temporaryFolder } from "../../../support/temporary-folder.ts";
import { CSV, textHarness } from "../../../support/text-output.ts";
import { int, list, membersOf, monthDayNano, struct } from "../../../support/typed-values.ts";

const hex = (value) => Buffer.from(value).toString("hex");
const around = (max) => fc.bigInt({ min: -max, max });
const text = fc.string({ unit: fc.constantFrom(...'a ,"\\\n\r\t\x01é😀#[') });
const parts = fc.tuple(fc.integer(), fc.integer(), around(10n ** 15n));
const bytes = (options) => fc.uint8Array(options).map(Buffer.from);
const textSql = (value) => `decode(unhex('${hex(value)}'))`;

/** A type, DuckDB's name for it, and its values, each as it is stored and in SQL. */
const leaf = (type, name, values, toSql, toStored = (value) => value) => ({
  type,
  name,
  values: values.map((value) => [toStored(value), toSql(value)]),
});

const LEAVES = [
  leaf(int(64), "bigint", around(2n ** 63n - 1n), String),
  leaf(
    { kind: "float", bits: 64 },
    "double",
    fc.double(),
    (value) => `'${Object.is(value, -0) ? "-0" : value}'::double`,
  ),
  leaf({ kind: "string" }, "text", text, textSql),
  leaf({ kind: "date" }, "date", around(10n ** 8n), (days) => `date '1970-01-01' + ${days}::int`),
  leaf(
    { kind: "timestamp", unit: "us" },
    "timestamp",
    around(2n ** 62n),
    (n) => `make_timestamp(${n}::bigint)`,
  ),
  leaf(
    { kind: "timestamp", unit: "ns" },
    "timestamp_ns",
    around(2n ** 62n),
    (n) => `make_timestamp_ns(${n})`,
  ),
  leaf(
    { kind: "time", unit: "ms" },
    "time",
    fc.nat(86_399_999),
    (n) => `time '00:00' + to_milliseconds(${n})`,
  ),
  leaf({ kind: "duration", unit: "us" }, "interval", around(2n ** 62n), (n) => `to_microseconds(${n})`),
  leaf({ kind: "uuid" }, "uuid", bytes({ minLength: 16, maxLength: 16 }), (value) => `'${hex(value)}'::uuid`),
  leaf(
    { kind: "interval", unit: "monthDayNano" },
    "interval",
    parts,
    ([months, days, micros]) => `to_months(${months}) + to_days(${days}) + to_microseconds(${micros})`,
    ([months, days, micros]) => monthDayNano(months, days, 1000n * micros),
  ),
];

const orNull = ({ values, name }) =>
  fc.option(values, { nil: [null, "null"] }).map(([stored, sql]) => [stored, `(${sql})::${name}`]);
const stored = (pairs) => pairs.map(([value]) => value);
const sqlOf = (pairs) => pairs.map(([, sql]) => sql);

const listOf = (item) => ({
  type: list(item.type),
  name: `${item.name}[]`,
  values: fc.array(orNull(item), { maxLength: 3 }).map((items) => [stored(items), `[${sqlOf(items)}]`]),
});

const structOf = (a, b) => ({
  type: struct({ a: a.type, 'b"': b.type }),
  name: `struct(a ${a.name}, "b""" ${b.name})`,
  values: fc
    .tuple(orNull(a), orNull(b))
    .map((both) => [stored(both), `{a: ${both[0][1]}, 'b"': ${both[1][1]}}`]),
});

const mapOf = (value) => ({
  type: { kind: "map", key: { kind: "string" }, value: value.type },
  name: `map(text, ${value.name})`,
  values: fc
    .uniqueArray(fc.tuple(text, orNull(value)), { selector: ([key]) => key, maxLength: 3 })
    .map((entries) => [
      entries.map(([key, [item]]) => [key, item]),
      `map {${entries.map(([key, [, sql]]) => `${textSql(key)}: ${sql}`)}}`,
    ]),
});

const COLUMNS = [
  ...LEAVES,
  ...LEAVES.map((item, index) => [listOf, mapOf][index % 2](structOf(item, listOf(LEAVES.at(index - 1))))),
];

test("DuckDB reads back times, intervals and nested values", { timeout: 30_000 }, async () => {
  const [oracle, write, path] = [await openOracle(), await textHarness(), join(temporaryFolder(), "text")];
  for (const [seed, column] of COLUMNS.entries()) {
    const drawn = fc.sample(orNull(column), { seed: seed + Number(process.env.SEED ?? 0), numRuns: 12 });
    const expected = await oracle.rows(
      `select x from (values ${sqlOf(drawn).map((sql) => `(${sql})`)}) t(x)`,
    );
    const [schema, columns] = [membersOf({ x: column.type }), [stored(drawn)]];

    writeFileSync(path, await write(schema, columns, "ndjson"));
    expect(await oracle.rows(`from read_json('${path}', columns = {x: '${column.name}'})`)).toEqual(expected);

    writeFileSync(path, await write(schema, columns, { ...CSV, header: true }));
    const fieldType = LEAVES.includes(column) ? column.name : "json";
    const options = `columns = {x: '${fieldType}'}, auto_detect = false, header = true, allow_quoted_nulls = ${column.name !== "text"}`;
    const csv = `read_csv('${path}', ${options}, quote = '"', escape = '"')`;
    // Given the chance, DuckDB moves the cast into its reader, which does not take the field for JSON.
    await oracle.run(`create or replace table fields as from ${csv}`);
    expect(await oracle.rows(`select x::${column.name} from fields`)).toEqual(expected);
  }
});
