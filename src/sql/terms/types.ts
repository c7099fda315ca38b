import type { TypeName } from "libpg-query";
import { instantType } from "../../../columns/precise-date.ts";
import { parseType } from "../../../columns/type-names.ts";
import { type DataType, TIME_UNITS } from "../../../columns/types.ts";
import { messageOf } from "../../../errors/messages.ts";
import { suggestName } from "../../../errors/nearest-name.ts";
import type { SqlText } from "../syntax/sql-text.ts";
import { expectOnly, namesIn } from "../syntax/tree.ts";

/** For each of the engine's types, DuckDB's names and those that the parser turns them into. */
const SPELLINGS = {
  bool: "bool boolean logical",
  int8: "tinyint int1",
  int16: "smallint int2 int16 short",
  int32: "integer int int4 int32 signed",
  int64: "bigint int8 int64 long",
  uint8: "utinyint uint8",
  uint16: "usmallint uint16",
  uint32: "uinteger uint32",
  uint64: "ubigint uint64",
  "decimal(38,0)": "hugeint",
  "decimal(18,3)": "decimal numeric",
  float32: "real float4",
  float64: "double float8",
  string: "varchar text string bpchar",
  binary: "blob bytea binary varbinary",
  uuid: "uuid",
  date: "date",
  time: "time",
  timestamp: "timestamp timestamptz datetime timestamp_us",
  "timestamp(s)": "timestamp_s",
  "timestamp(ms)": "timestamp_ms",
  "timestamp(ns)": "timestamp_ns",
};

const TYPES = new Map(
  Object.entries(SPELLINGS).flatMap(([type, names]) => names.split(" ").map((name) => [name, type] as const)),
);

export function parsedTypeName({ names }: TypeName): string {
  return namesIn(names).join(".").replace("pg_catalog.", "").toLowerCase();
}

export function typeOf(sql: SqlText, node: TypeName): DataType {
  expectOnly(sql, node, ["names", "typmods", "typemod", "arrayBounds"]);
  const place = node.location ?? 0;
  const sizes = (node.typmods ?? []).map((size) =>
    "A_Const" in size && size.A_Const.ival ? (size.A_Const.ival.ival ?? 0) : Number.NaN,
  );
  // A bare FLOAT has 32 bits in DuckDB, and 64 to the parser.
  const index = sql.indexAt(place);
  const [first, second] = sql.tokens.slice(index, index + 2);
  const written = first.word === "float" && second?.word !== "(" ? "real" : parsedTypeName(node);
  let name = TYPES.get(written);
  if (name === undefined)
    throw sql.unsupported(place, `The type ${first.text}`, suggestName(written, [...TYPES.keys()]).trim());
  const unit = sizes.length === 1 ? TIME_UNITS[Math.ceil(sizes[0] / 3)] : undefined;
  if (sizes.length > 0 && name === TYPES.get("decimal"))
    name = `decimal(${sizes[0]},${sizes.slice(1).join() || 0})`;
  else if (unit && name === "timestamp") name = `timestamp(${unit})`;
  // The length of a VARCHAR limits nothing in DuckDB either.
  else if (sizes.length > 0 && name !== "string") throw sql.unsupported(place, `This size for ${first.text}`);
  try {
    const named = parseType(name);
    const type = written === "timestamptz" && named.kind === "timestamp" ? instantType(named.unit) : named;
    return (node.arrayBounds ?? []).reduce((item): DataType => ({ kind: "list", item }), type);
  } catch (error) {
    throw sql.error(place, messageOf(error));
  }
}
