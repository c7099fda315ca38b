// Each value as our own writers would have it. Spark's writers of text are left only to quote and to join.

import { isDeepStrictEqual } from "node:util";
import { exactTypeName } from "../../../columns/type-names.ts";
import { nodesOf } from "../../../columns/type-tree.ts";
import type { DataType, Member, Schema, TimeUnit } from "../../../columns/types.ts";
import { fractionDigitsOf, isNested } from "../../../columns/types.ts";
import type { CsvOutputDialect } from "../../../formats/text/write/format-text.ts";
import { markedColumnOf } from "../../../formats/text/write/format-text.ts";
import { quoteName } from "../../../functions/spark-spelling.ts";
import { cannotMatch, carrierOf, FORMULA, ofTicks, sparkTypeName, textLiteral, ticksOf } from "../types.ts";

function dateText(date: string): string {
  return `printf('%s%04d-%02d-%02d', IF(year(${date}) < 0, '-', ''), abs(year(${date})), month(${date}), day(${date}))`;
}

function clockText(ticks: string, unit: TimeUnit): string {
  const places = fractionDigitsOf(unit);
  const part = (seconds: number): string => `${ticks} DIV ${seconds * 10 ** places}L`;
  const fraction = places > 0 ? [`.%0${places}d`, `, abs(${ticks} % ${10 ** places}L)`] : ["", ""];
  return `printf('%s%02d:%02d:%02d${fraction[0]}', IF(${ticks} < 0, '-', ''), abs(${part(3600)}), abs(${part(60)} % 60), abs(${part(1)} % 60)${fraction[1]})`;
}

function timestampText(value: string, type: DataType & { kind: "timestamp" }): string {
  const [ticks, perDay] = [ticksOf(value, type), `${86_400 * 10 ** fractionDigitsOf(type.unit)}L`];
  const day = ofTicks(`${ticks} DIV ${perDay} - IF(${ticks} % ${perDay} < 0, 1, 0)`, { kind: "date" });
  return `concat(${dateText(day)}, 'T', ${clockText(`pmod(${ticks}, ${perDay})`, type.unit)}, '${type.timezone ? "Z" : ""}')`;
}

/** A safe integer, other than -0. */
function isWhole(float: string): string {
  return `abs(${float}) <= ${Number.MAX_SAFE_INTEGER}D AND ${float} = rint(${float}) AND STRING(${float}) <> '-0.0'`;
}

/** Java's digits, which read back the same, with an exponent where JavaScript has one. */
function floatText(float: string): string {
  const java = `STRING(${float})`;
  const plain = `rtrim('0', STRING(CAST(${java} AS DECIMAL(38,22))))`;
  const raised = `replace(replace(replace(${java}, '.0E', 'E'), 'E-', 'e-'), 'E', 'e+')`;
  const isPlain = `contains(${java}, 'E') AND abs(DOUBLE(${java})) BETWEEN 1e-6D AND ${Number.MAX_SAFE_INTEGER}D`;
  return `CASE WHEN ${isWhole(float)} THEN STRING(BIGINT(${float})) WHEN ${isPlain} THEN ${plain} ELSE ${raised} END`;
}

/** For a type that is not nested. */
export function textOf(value: string, type: DataType): string {
  const unlessNull = (text: string): string => `IF(${value} IS NULL, NULL, ${text})`;
  switch (type.kind) {
    case "float":
      return floatText(value);
    case "date":
      return unlessNull(dateText(value));
    case "timestamp":
      return unlessNull(timestampText(value, type));
    case "time":
    case "duration":
      return unlessNull(clockText(value, type.unit));
    case "uuid":
      return `regexp_replace(lower(hex(${value})), '(.{8})(.{4})(.{4})(.{4})', ${textLiteral("$1-$2-$3-$4-")})`;
    case "binary":
      throw cannotMatch("binary values as text", "Write them to Parquet");
    default:
      return `STRING(${value})`;
  }
}

/** A value that Spark's JSON writer prints as ours does this one. */
export function jsonOf(value: string, type: DataType, depth = 0): string {
  const inner = (part: string, own: DataType): string => jsonOf(part, own, depth + 1);
  const item = `item${depth}`;
  switch (type.kind) {
    case "bool":
    case "int":
    case "decimal":
      return value;
    case "float":
      return `CASE WHEN ${isWhole(value)} THEN BIGINT(${value})::VARIANT WHEN abs(${value}) <= ${Number.MAX_VALUE}D THEN DOUBLE(STRING(${value}))::VARIANT ELSE STRING(${value})::VARIANT END`;
    case "list":
      return `transform(${value}, ${item} -> ${inner(item, type.item)})`;
    case "map":
      if (type.key.kind === "string")
        return `transform_values(${value}, (key${depth}, ${item}) -> ${inner(item, type.value)})`;
      return inner(`map_entries(${value})`, {
        kind: "list",
        item: {
          kind: "struct",
          members: [
            { name: "key", type: type.key },
            { name: "value", type: type.value },
          ],
        },
      });
    case "struct": {
      const members = type.members.map(
        ({ name, type: own }) => `${inner(`${value}.${quoteName(name)}`, own)} AS ${quoteName(name)}`,
      );
      return `IF(${value} IS NULL, NULL, struct(${members.join(", ")}))`;
    }
    default:
      return textOf(value, type);
  }
}

/** Unset where none gets an apostrophe. */
export function formulaPattern({ escapeFormulas }: CsvOutputDialect): string | undefined {
  return escapeFormulas === undefined ? FORMULA : escapeFormulas ? String.raw`^[-=+@\t\r]` : undefined;
}

export function csvCells(values: readonly string[], schema: Schema, dialect: CsvOutputDialect): string[] {
  const formula = formulaPattern(dialect);
  const marked = markedColumnOf(schema);
  return schema.map(({ type }, place) => {
    const value = values[place];
    let cell = isNested(type)
      ? `to_json(${jsonOf(value, type)}, map('ignoreNullFields', 'false'))`
      : textOf(value, type);
    if (type.kind === "string" && formula)
      cell = `IF(${value} RLIKE ${textLiteral(formula)}, chr(39) || ${value}, ${value})`;
    return place === marked
      ? `IF(${values.map((other) => `${other} IS NULL`).join(" AND ")}, '', ${cell})`
      : cell;
  });
}

function parquetType(type: DataType): string {
  switch (type.kind) {
    case "list":
      return `ARRAY<${parquetType(type.item)}>`;
    case "map":
      return `MAP<${parquetType(type.key)},${parquetType(type.value)}>`;
    case "struct":
      return `STRUCT<${type.members.map((member) => `${quoteName(member.name)}:${parquetType(member.type)}`)}>`;
    default:
      return type.kind === "timestamp" && !type.timezone ? "TIMESTAMP_NTZ" : sparkTypeName(type);
  }
}

/** Throws unless it would be read back in its type. A coarser timestamp becomes microseconds. */
export function parquetValue(value: string, column: Member): string {
  for (const { type } of nodesOf(column)) {
    const isKept =
      type.kind === "timestamp"
        ? type.unit !== "ns" && (type.timezone ?? "UTC") === "UTC"
        : type.kind !== "null" && (isNested(type) || isDeepStrictEqual(carrierOf(type), type));
    if (!isKept)
      throw cannotMatch(
        `${exactTypeName(type)} in Parquet, for the column "${column.name}"`,
        "Cast it to another type",
      );
  }
  return `CAST(${value} AS ${parquetType(column.type)})`;
}
