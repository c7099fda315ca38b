import { sqlString } from "../../../../../bench/support.ts";
import { familyOf } from "../../types.ts";
import { valueSource } from "../builder.ts";
import { sqlLiteral, sqlType } from "../sql-values.ts";

// Each way of writing a call is a pattern, in which #0, #1 and so on are the operands, #* is all of them, #+ is all but
// the first, and #o is the option.

const PATTERNS = {
  eq: ["(#0 = #1)", "(#0 == #1)"],
  ne: ["(#0 <> #1)", "(#0 != #1)"],
  lt: ["(#0 < #1)", "(#1 > #0)"],
  le: ["(#0 <= #1)", "(#1 >= #0)"],
  gt: ["(#0 > #1)"],
  ge: ["(#0 >= #1)"],
  between: ["(#0 BETWEEN #1 AND #2)", "(NOT #0 NOT BETWEEN #1 AND #2)"],
  isIn: ["(#0 IN (#+))", "(NOT #0 NOT IN (#+))"],
  isNull: ["(#0 IS NULL)", "(#0 IS NOT DISTINCT FROM NULL)"],
  isNotNull: ["(#0 IS NOT NULL)"],
  and: ["(#0 AND #1)"],
  or: ["(#0 OR #1)"],
  not: ["(NOT #0)"],
  add: ["(#0 + #1)"],
  sub: ["(#0 - #1)"],
  mul: ["(#0 * #1)"],
  div: ["(#0 / #1)"],
  intDiv: ["(#0 // #1)"],
  mod: ["(#0 % #1)", "mod(#*)"],
  neg: ["(- #0)"],
  ceil: ["ceil(#0)", "ceiling(#0)"],
  like: ["(#0 LIKE #1)", "(NOT #0 NOT LIKE #1)"],
  ilike: ["(#0 ILIKE #1)"],
  startsWith: ["starts_with(#*)", "(#0 ^@ #1)"],
  endsWith: ["ends_with(#*)", "suffix(#*)"],
  length: ["length(#0)", "LEN(#0)"],
  substring: ["substring(#*)", "substr(#*)"],
  extract: ["extract(#o FROM #0)", "date_part('#o', #0)"],
  truncate: ["date_trunc('#o', #0)"],
  addInterval: ["(#0 + INTERVAL (#1) #o)", "(#0 + #1 * INTERVAL '1 #o')", "date_add(#0, to_#os(#1))"],
  diff: ["date_diff('#o', #1, #0)"],
  field: ["(#0).#o", "struct_extract(#0, '#o')"],
  cast: ["CAST(#0 AS #o)", "#0::#o"],

  countDistinct: ["count(DISTINCT #0)"],
  anyValue: ["any_value(#0)"],
  avg: ["avg(#0)", "mean(#0)"],
  variance: ["variance(#0)", "var_samp(#0)"],
  stddev: ["stddev(#0)", "stddev_samp(#0)"],
  quantile: ["quantile_cont(#0, #o)"],
  list: ["list(#0#o)", "array_agg(#0#o)"],
  stringAgg: ["string_agg(#0, #o)"],
};

function written(draws, op, operands, option) {
  const parts = { ...operands, "*": operands.join(", "), "+": operands.slice(1).join(", "), o: option };
  return draws.pick(PATTERNS[op] ?? [`${op}(#*)`]).replaceAll(/#(.)/g, (_mark, part) => parts[part]);
}

function literalSql(node) {
  const { value, type } = node;
  if (type === "date") return `DATE '${value}'`;
  if (type === "timestamp") return `TIMESTAMP '${value.toISOString().slice(0, -1).replace("T", " ")}'`;
  if (type !== "float64" || !Number.isFinite(value)) return sqlLiteral(node);
  return value < 0 ? `(${value.toExponential()})` : value.toExponential();
}

function caseSql(operands) {
  const wordAt = (at) => (at % 2 === 1 ? "THEN" : at === operands.length - 1 ? "ELSE" : "WHEN");
  return `CASE ${operands.map((operand, at) => `${wordAt(at)} ${operand}`).join(" ")} END`;
}

/** SQL has no function of the caller's, and its `//` keeps the fraction of all but integers. */
export const hasNoSql = ({ op, type }) => op === "map" || (op === "intDiv" && familyOf(type) !== "int");

/** `columns` maps each name to `{ sql }`. */
export function expressionSql(statement, node, columns) {
  const { op, args, type, value, option } = node;
  if (op === "col") return columns.get(node.name).sql;
  if (op === "lit") {
    // Text has no escapes for bytes.
    if (type === "binary") return statement.parameter(valueSource(value));
    return statement.literalOrParameter(literalSql(node), valueSource(value));
  }
  const operands = args.map((arg) => expressionSql(statement, arg, columns));
  if (op === "when") return caseSql(operands);
  if (op === "round" && option !== undefined) operands.push(option);
  const sql = written(statement.draws, op, operands, op === "cast" ? sqlType(type) : option);
  return type === "date" && (op === "truncate" || op === "addInterval") ? `${sql}::DATE` : sql;
}

/** `order` is the ORDER BY clause of the aggregates that depend on one, if they need it. */
export function aggregateSql(statement, { op, args, option }, columns, order) {
  const operands = args.map((arg) => expressionSql(statement, arg, columns));
  if (operands.length === 0) return "count(*)";
  // Rows that tie keep their order in a list, while `first` and `last` may take any of them.
  if (order && (op === "first" || op === "last"))
    return `list(${operands}${order})[${op === "first" ? 1 : -1}]`;
  if (op === "mode") return `mode(${operands}${order})`;
  const given =
    option === undefined
      ? ""
      : statement.literalOrParameter(op === "stringAgg" ? sqlString(option) : option, valueSource(option));
  return written(statement.draws, op, operands, op === "list" || op === "stringAgg" ? given + order : given);
}
