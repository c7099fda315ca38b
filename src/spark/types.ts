// How our types and constants are written for Spark. Its types are fewer, so several of ours may share one carrier.

import { typeName } from "../../columns/type-names.ts";
import {
  annotationOf,
  type DataType,
  isNested,
  storageOf,
  widthOf,
  withoutAnnotation,
} from "../../columns/types.ts";
import { decimalText } from "../../columns/value-text.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { retyped } from "../../functions/aggregate/operations.ts";
import { castTo } from "../../functions/casts/cast.ts";
import { valueIn } from "../../functions/evaluate/program.ts";
import type { Expression, Value } from "../../functions/expression.ts";
import { quoteName } from "../../functions/spark-spelling.ts";
import {
  decimalOf,
  INT64,
  isExactNumber,
  scaleOf,
  stepsPerWhole,
} from "../../functions/types/exact-types.ts";
import { ABSENT, BYTES, COUNT_SIZE } from "../../kernels/layout/batch.ts";

/** @param what completes "Spark cannot match …" */
export function cannotMatch(
  what: string,
  remedy = "Run the query with Engine, or leave that out",
): SpillwayError {
  return new SpillwayError("INVALID_QUERY", `Spark cannot match ${what}. ${remedy}.`);
}

const INSTANT: DataType = { kind: "timestamp", unit: "us", timezone: "UTC" };
const INTEGER_NAMES = { 8: "TINYINT", 16: "SMALLINT", 32: "INT", 64: "BIGINT" };
const UNIT_NAMES = { s: "seconds", ms: "millis", us: "micros" };
/** Text of these alone means the same under any of Spark's settings. */
const PLAIN_TEXT = /^[\w !#%&()*+,./:;<=>?@[\]^{|}~-]*$/;

/** Whether Spark has it as the integer that we store. */
export function isCarriedAsTicks(type: DataType): boolean {
  return (
    type.kind === "time" || type.kind === "duration" || (type.kind === "timestamp" && type.unit === "ns")
  );
}

function partCarrier(type: DataType): DataType {
  if (isCarriedAsTicks(type) || type.kind === "uuid")
    throw cannotMatch(`${typeName(type)} inside a list, a struct or a map`);
  return carrierOf(type);
}

/** The type of ours that stands for the one in which Spark has these values. */
export function carrierOf(type: DataType): DataType {
  if (isCarriedAsTicks(type)) return INT64;
  switch (type.kind) {
    case "int":
      if (type.signed) return type;
      return type.bits === 64
        ? decimalOf(20, 0)
        : { kind: "int", bits: (2 * type.bits) as 16 | 32 | 64, signed: true };
    case "timestamp":
      return INSTANT;
    case "string":
    case "binary":
      return withoutAnnotation(type);
    case "uuid":
      return { kind: "binary" };
    case "list":
      return { kind: "list", item: partCarrier(type.item) };
    case "map":
      return { kind: "map", key: partCarrier(type.key), value: partCarrier(type.value) };
    case "struct":
      return {
        kind: "struct",
        members: type.members.map(({ name, type: own }) => ({ name, type: partCarrier(own) })),
      };
    case "interval":
    case "wideDecimal":
    case "union":
      throw cannotMatch(`the type ${typeName(type)}`);
    default:
      return type;
  }
}

/** The same value in the other type, where one of the two is the other's carrier. It runs in this process. */
export function recast(value: Expression, type: DataType): Expression {
  const isSameStored =
    [value.type, type].some(isCarriedAsTicks) ||
    (!isNested(type) && value.type.kind === type.kind && annotationOf(type));
  return isSameStored ? retyped(value, type) : castTo(value, type);
}

/** That of its carrier. */
export function sparkTypeName(given: DataType): string {
  const type = carrierOf(given);
  switch (type.kind) {
    case "bool":
      return "BOOLEAN";
    case "int":
      return INTEGER_NAMES[type.bits];
    case "float":
      return type.bits === 32 ? "FLOAT" : "DOUBLE";
    case "decimal":
      return `DECIMAL(${type.precision},${type.scale})`;
    case "null":
      return "VOID";
    case "list":
      return `ARRAY<${sparkTypeName(type.item)}>`;
    case "map":
      return `MAP<${sparkTypeName(type.key)},${sparkTypeName(type.value)}>`;
    case "struct":
      return `STRUCT<${type.members.map((member) => `${quoteName(member.name)}:${sparkTypeName(member.type)}`)}>`;
    default:
      return type.kind.toUpperCase();
  }
}

export function cast(value: string, type: DataType): string {
  return `CAST(${value} AS ${sparkTypeName(type)})`;
}

export function ticksOf(value: string, type: DataType): string {
  if (type.kind === "date") return `CAST(unix_date(${value}) AS BIGINT)`;
  if (type.kind === "int" && type.bits < 64) return `CAST(${value} AS BIGINT)`;
  return type.kind === "timestamp" && type.unit !== "ns" ? `unix_${UNIT_NAMES[type.unit]}(${value})` : value;
}

export function ofTicks(ticks: string, type: DataType): string {
  if (type.kind === "date") return `date_from_unix_date(CAST(${ticks} AS INT))`;
  const whole = `CAST(${ticks} AS BIGINT)`;
  return type.kind === "timestamp" && type.unit !== "ns"
    ? `timestamp_${UNIT_NAMES[type.unit]}(${whole})`
    : whole;
}

/** Anything that could be taken for more than text goes as its bytes. */
export function textLiteral(text: string | Uint8Array): string {
  const bytes = Buffer.from(text);
  const plain = bytes.toString("latin1");
  return PLAIN_TEXT.test(plain) ? `'${plain}'` : `CAST(X'${bytes.toString("hex")}' AS STRING)`;
}

export function literal(type: DataType, value: Value): string {
  if (value === null) return cast("NULL", type);
  if (typeof value === "boolean") return String(value);
  if (typeof value === "number") return cast(`'${Object.is(value, -0) ? "-0.0" : value}'`, type);
  if (type.kind === "timestamp" && type.unit !== "ns" && typeof value === "bigint") {
    const micros = (value * stepsPerWhole(INSTANT)) / stepsPerWhole(type);
    if (BigInt.asIntN(64, micros) !== micros) throw cannotMatch("a timestamp this far from 1970");
  }
  if (typeof value === "bigint")
    return isExactNumber(type)
      ? cast(`${decimalText(value, scaleOf(type))}BD`, type)
      : ofTicks(`${value}BD`, type);
  if (type.kind === "string") return textLiteral(value);
  if (carrierOf(type).kind === "binary") return `X'${Buffer.from(value).toString("hex")}'`;
  if (!isNested(type)) throw cannotMatch(`a constant of ${typeName(type)}`);
  return cast(encodedLiteral(type, { bytes: Buffer.from(value), at: 0 }), type);
}

/** Reads one value as kernels/layout/batch.ts has it. */
function encodedLiteral(type: DataType, cursor: { readonly bytes: Buffer; at: number }): string {
  const take = (length: number): Buffer => {
    cursor.at += length;
    return cursor.bytes.subarray(cursor.at - length, cursor.at);
  };
  const element = (own: DataType): string =>
    take(1)[0] === ABSENT ? literal(own, null) : encodedLiteral(own, cursor);
  const counted = (one: () => string): string[] =>
    Array.from({ length: take(COUNT_SIZE).readUInt32LE() }, one);
  if (type.kind === "list") return `array(${counted(() => element(type.item))})`;
  if (type.kind === "map")
    return `map(${counted(() => take(1) && `${element(type.key)}, ${element(type.value)}`)})`;
  if (type.kind === "struct")
    return `named_struct(${type.members.map((member) => `${textLiteral(member.name)}, ${element(member.type)}`)})`;
  const storage = storageOf({ type: partCarrier(type) && type });
  if (storage === BYTES) return literal(type, take(take(COUNT_SIZE).readUInt32LE()));
  return literal(type, valueIn(take(widthOf(storage)), type));
}

// kernels/lib/text/characters.ts as a pattern that Java and JavaScript read alike.

const SPACE = String.raw`\t-\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff`;
const LETTER = String.raw`[A-Za-z_\u00c0-\u1fff\u3040-\ud7ff]`;

/** Text that a spreadsheet would run. */
export const FORMULA = String.raw`^['${SPACE}]*(?:=|[-+@][\s\S]*?(?:[|]|${LETTER}[0-9.]*[(]))`;
