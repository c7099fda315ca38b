import { sqlString } from "../../../../bench/support.ts";
import { familyOf, STRUCT } from "../types.ts";

const SQL_TYPES = {
  bool: "BOOLEAN",
  int8: "TINYINT",
  int16: "SMALLINT",
  int32: "INTEGER",
  int64: "BIGINT",
  uint8: "UTINYINT",
  uint16: "USMALLINT",
  uint32: "UINTEGER",
  uint64: "UBIGINT",
  float32: "REAL",
  float64: "DOUBLE",
  string: "TEXT",
  binary: "BYTEA",
  [STRUCT]: "STRUCT(id INTEGER, label TEXT)",
};

export const sqlType = (type) => SQL_TYPES[type] ?? type.toUpperCase();

export function sqlLiteral({ value, type }) {
  if (value === null) return "NULL";
  switch (familyOf(type)) {
    case "string":
      return sqlString(value);
    case "binary":
      return `'${Buffer.from(value).toString("hex").replaceAll(/../g, "\\x$&")}'::BYTEA`;
    case "float":
    case "date":
      return `'${value}'::${sqlType(type)}`;
    case "timestamp":
      return `'${value.toISOString().slice(0, -1)}'::TIMESTAMP`;
    default:
      return value < 0 ? `(${value})` : String(value);
  }
}
