import { DuckDBTypeId as Id } from "@duckdb/node-api";
import { expect } from "vitest";

// Compares a query's result with DuckDB's: the types, and then every value exactly, but for rounding in floats.

const INTEGERS = new Map([
  [Id.TINYINT, "int8"],
  [Id.SMALLINT, "int16"],
  [Id.INTEGER, "int32"],
  [Id.BIGINT, "int64"],
  [Id.UTINYINT, "uint8"],
  [Id.USMALLINT, "uint16"],
  [Id.UINTEGER, "uint32"],
  [Id.UBIGINT, "uint64"],
  [Id.HUGEINT, String.raw`decimal\(38,0\)`],
]);
const OTHERS = new Map([
  [Id.BOOLEAN, "bool"],
  [Id.FLOAT, "float32"],
  [Id.DOUBLE, "float64"],
  [Id.VARCHAR, "string"],
  [Id.BLOB, "binary"],
  [Id.UUID, "uuid"],
  [Id.DATE, "date"],
  [Id.TIME, "time"],
  [Id.SQLNULL, "null"],
]);
/** How each of DuckDB's timestamps gives its nanoseconds. */
const NANOS = new Map([
  [Id.TIMESTAMP, ({ micros }) => micros * 1000n],
  [Id.TIMESTAMP_TZ, ({ micros }) => micros * 1000n],
  [Id.TIMESTAMP_S, ({ seconds }) => seconds * 10n ** 9n],
  [Id.TIMESTAMP_MS, ({ millis }) => millis * 10n ** 6n],
  [Id.TIMESTAMP_NS, ({ nanos }) => nanos],
]);

/** Our names for one of DuckDB's types. As documented, integers may be int64, and a decimal has digits of its own. */
function patternOf(type) {
  if (INTEGERS.has(type.typeId)) return `(?:${INTEGERS.get(type.typeId)}|int64)`;
  if (NANOS.has(type.typeId)) return "timestamp";
  if (type.typeId === Id.DECIMAL) return String.raw`decimal\(\d+,${type.scale}\)`;
  if (type.typeId === Id.LIST) return `list<${patternOf(type.valueType)}>`;
  if (type.typeId !== Id.STRUCT) return OTHERS.get(type.typeId);
  return `struct<${type.entryNames.map((name, index) => `${name}:${patternOf(type.entryTypes[index])}`)}>`;
}

function nanosOfText(text) {
  const [, whole, fraction = ""] = /^(.*?)(?:\.(\d+))?Z$/.exec(text);
  return BigInt(Date.parse(`${whole}Z`)) * 10n ** 6n + BigInt(fraction.padEnd(9, "0"));
}

/** A value of either engine, as a float if it is one and otherwise as exact text. */
function exact(type, value, isOurs) {
  const { typeId } = type;
  if (value === null || typeId === Id.FLOAT || typeId === Id.DOUBLE) return value;
  if (typeId === Id.LIST)
    return (isOurs ? value : value.items).map((item) => exact(type.valueType, item, isOurs));
  if (typeId === Id.STRUCT) {
    const entries = isOurs ? value : value.entries;
    return type.entryNames.map((name, index) => exact(type.entryTypes[index], entries[name], isOurs));
  }
  if (NANOS.has(typeId)) return String(isOurs ? nanosOfText(value) : NANOS.get(typeId)(value));
  if (typeId === Id.BLOB) return Buffer.from(isOurs ? value : value.bytes).toString("hex");
  if (typeId === Id.TIME) return String(value).replace(/\.(\d*?)0*$/, (_, digits) => digits && `.${digits}`);
  // DuckDB leaves out the zero before a point where the type has no digit there.
  return typeId === Id.DECIMAL ? String(value).replace(/^(-?)\./, "$10.") : String(value);
}

function withFloatsRounded(value) {
  if (Array.isArray(value)) return value.map(withFloatsRounded);
  return typeof value === "number" ? { float: value.toPrecision(14) } : value;
}

/** @param expected what DuckDB's `runAndReadAll` gave */
export async function expectSameResult(query, expected, { isOrdered }) {
  const schema = await query.schema();
  const theirTypes = expected.columnTypes();
  const typesWanted = theirTypes.map((type) => expect.stringMatching(new RegExp(`^${patternOf(type)}$`)));
  expect(schema.map(({ type }) => type)).toEqual(typesWanted);
  const lines = (rows, isOurs) => {
    const each = rows.map((row) =>
      JSON.stringify(withFloatsRounded(row.map((value, index) => exact(theirTypes[index], value, isOurs)))),
    );
    return isOrdered ? each : each.sort();
  };
  const rows = await query.toArray({ int64: "bigint", timestamp: "string" });
  const ours = rows.map((row) => schema.map(({ name }) => row[name]));
  expect(lines(ours, true)).toEqual(lines(expected.getRows(), false));
}
