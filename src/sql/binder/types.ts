// SQL's names of types, in both directions.

import { instantType } from "../../../columns/precise-date.ts";
import { parseType, typeName } from "../../../columns/type-names.ts";
import { type DataType, isJson, JSON_TEXT, TIME_UNITS } from "../../../columns/types.ts";
import { messageOf, suggestName } from "../../../errors/messages.ts";
import { INTERVAL } from "../../../functions/types/interval-text.ts";
import { RESERVED, type SqlText } from "../parser/tokens.ts";
import type { TypeName } from "../parser/tree.ts";

/** For each of the engine's types, DuckDB's names, the usual one first. */
const SPELLINGS = {
  bool: "boolean, bool, logical",
  int8: "tinyint, int1",
  int16: "smallint, int2, int16, short",
  int32: "integer, int, int4, int32, signed",
  int64: "bigint, int8, int64, long",
  uint8: "utinyint, uint8",
  uint16: "usmallint, uint16",
  uint32: "uinteger, uint32",
  uint64: "ubigint, uint64",
  "decimal(38,0)": "hugeint, int128",
  "decimal(18,3)": "decimal, numeric, dec",
  float32: "float, real, float4",
  float64: "double, double precision, float8",
  string: "varchar, text, string, bpchar, char, character, character varying, char varying, nchar, nvarchar",
  binary: "blob, bytea, binary, varbinary",
  uuid: "uuid",
  date: "date",
  time: "time, time without time zone",
  "time(ns)": "time_ns",
  timestamp:
    "timestamp, datetime, timestamp_us, timestamp without time zone, timestamptz, timestamp with time zone",
  "timestamp(s)": "timestamp_s",
  "timestamp(ms)": "timestamp_ms",
  "timestamp(ns)": "timestamp_ns, timestamptz_ns",
};
const ZONED = ["timestamptz", "timestamptz_ns", "timestamp with time zone"];
/** FLOAT(24) has 24 bits of precision, and so is single. */
const MOST_SINGLE_BITS = 24;

const TYPES = new Map(
  Object.entries(SPELLINGS).flatMap(([type, names]) =>
    names.split(", ").map((name) => [name, type] as const),
  ),
);

/** Unset if the type takes no such size. */
function withSizes(name: string, { name: written, sizes }: TypeName): string | undefined {
  // The length of a VARCHAR limits nothing in DuckDB either.
  if (sizes.length === 0 || name === "string") return name;
  if (name === TYPES.get("decimal")) return `decimal(${sizes[0]},${sizes.slice(1).join() || 0})`;
  if (sizes.length > 1) return undefined;
  if (written === "float") return sizes[0] > MOST_SINGLE_BITS ? "float64" : name;
  const unit = TIME_UNITS[Math.ceil(sizes[0] / 3)];
  return name === "timestamp" && unit ? `timestamp(${unit})` : undefined;
}

export function typeOf(sql: SqlText, syntax: TypeName): DataType {
  const { at, name: written } = syntax;
  const members = syntax.members.map(({ name, type }) => ({
    name: name?.text ?? "",
    type: typeOf(sql, type),
  }));
  if (written === "list" && members.length === 1) return { kind: "list", item: members[0].type };
  if (written === "map" && members.length === 2)
    return { kind: "map", key: members[0].type, value: members[1].type };
  if (written === "struct" && members.length > 0) return { kind: "struct", members };
  if (written === "interval") return INTERVAL;
  if (written === "json") return JSON_TEXT;
  const known = TYPES.get(written);
  if (known === undefined)
    throw sql.unsupported(at, `The type ${written}`, suggestName(written, [...TYPES.keys()]).trim());
  const name = withSizes(known, syntax);
  if (name === undefined) throw sql.unsupported(at, `This size for ${written}`);
  try {
    const type = parseType(name);
    return ZONED.includes(written) && type.kind === "timestamp" ? instantType(type.unit) : type;
  } catch (error) {
    throw sql.error(at, messageOf(error));
  }
}

/** Of a name in a string, as in 'DECIMAL(4, 1)[]'. */
export function typeNamed(sql: SqlText, at: number, text: string): DataType {
  const [, name = text, sizes, brackets = ""] =
    /^([\w ]+)(?:\(([\d, ]+)\))?((?:\[\]){0,8})$/.exec(text) ?? [];
  const syntax = {
    at,
    start: at,
    end: at,
    name: name.trim().toLowerCase(),
    sizes: sizes?.split(",").map(Number) ?? [],
    members: [],
  };
  return brackets
    .split("[]")
    .slice(1)
    .reduce((item): DataType => ({ kind: "list", item }), typeOf(sql, syntax));
}

function memberName(name: string): string {
  return /^[a-z_]\w*$/i.test(name) && !RESERVED.has(name.toLowerCase())
    ? name
    : `"${name.replaceAll('"', '""')}"`;
}

/** As DuckDB writes it. */
export function sqlTypeName(type: DataType): string {
  switch (type.kind) {
    case "list":
      return `${sqlTypeName(type.item)}[]`;
    case "map":
      return `MAP(${sqlTypeName(type.key)}, ${sqlTypeName(type.value)})`;
    case "struct":
    case "union": {
      const members = type.members.map(({ name, type }) => `${memberName(name)} ${sqlTypeName(type)}`);
      return `${type.kind.toUpperCase()}(${members.join(", ")})`;
    }
    case "decimal":
    case "wideDecimal":
      return `DECIMAL(${type.precision},${type.scale})`;
    case "timestamp":
      if (type.timezone) return "TIMESTAMP WITH TIME ZONE";
      return type.unit === "us" ? "TIMESTAMP" : `TIMESTAMP_${type.unit.toUpperCase()}`;
    case "time":
      return type.unit === "ns" ? "TIME_NS" : "TIME";
    case "duration":
    case "interval":
      return "INTERVAL";
    case "null":
      return '"NULL"';
    default:
      return isJson(type)
        ? "JSON"
        : SPELLINGS[typeName(type) as keyof typeof SPELLINGS].split(",")[0].toUpperCase();
  }
}
