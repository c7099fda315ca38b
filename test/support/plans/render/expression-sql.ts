import { sqlString } from "../../../../bench/support.ts";
import { bitsOf, commonType, decimalType, digitsOf, familyOf, MAX_DIGITS } from "../types.ts";
import { sqlLiteral, sqlType } from "./sql-values.ts";

// Plain SQL, but for the places where Spillway differs from DuckDB by design. An operand is `{ sql, type }`.

export const as = ({ sql, type }, wanted) => (type === wanted ? sql : `CAST(${sql} AS ${sqlType(wanted)})`);
const isWideInteger = (type) => familyOf(type) === "int" && bitsOf(type) === 64;

/** A whole number that is passed on as a float fails if no float is that number. With `lenient`, it is rounded. */
export function passedAs(operand, wanted, lenient) {
  const isWhole =
    isWideInteger(operand.type) ||
    (familyOf(operand.type) === "decimal" && digitsOf(operand.type).scale === 0);
  const value = as(operand, wanted);
  if (lenient || !isWhole || wanted !== "float64") return value;
  return `(${value} * CAST(if(TRY_CAST(${value} AS HUGEINT) <> ${operand.sql}, 999, 1) AS TINYINT))`;
}

/** An integer and a float compare exactly, where DuckDB would round the integer. */
export function comparisonSql(operator, a, b) {
  if (![a, b].some(({ type }) => familyOf(type) === "float")) return `(${a.sql} ${operator} ${b.sql})`;
  const hasSingle = [a, b].some(({ type }) => type === "float32");
  const [x, y] = [a, b].map((operand) => {
    const hasFraction = familyOf(operand.type) === "decimal" && digitsOf(operand.type).scale > 0;
    return hasSingle && hasFraction ? `${as(operand, "float64")}::REAL::DOUBLE` : as(operand, "float64");
  });
  if (![a, b].some(({ type }) => isWideInteger(type))) return `(${x} ${operator} ${y})`;
  const exactly = `TRY_CAST(${a.sql} AS HUGEINT) ${operator} TRY_CAST(${b.sql} AS HUGEINT)`;
  if (operator === "=") return `(${x} = ${y} AND ${exactly})`;
  return `(CASE WHEN ${x} = ${y} THEN ${exactly} ELSE ${x} ${operator} ${y} END)`;
}

/** Operands are widened first, so that only a result that does not fit is an error. */
function widened(operand, type) {
  if (familyOf(type) === "decimal") return as(operand, decimalType(MAX_DIGITS, digitsOf(operand.type).scale));
  return type === "uint64" ? `CAST(${operand.sql} AS HUGEINT)` : as(operand, type);
}

const numeric = (write) => (args, node) => {
  const sql = write(
    args.map((operand) => widened(operand, node.type)),
    node,
  );
  return node.type === "int64" || node.type === "float64" ? sql : as({ sql }, node.type);
};

const operator = (symbol) => numeric(([a, b]) => `(${a} ${symbol} ${b})`);
const wholeNumber = (name) => numeric(([x], { type }) => (familyOf(type) === "int" ? x : `${name}(${x})`));
const comparison =
  (symbol) =>
  ([a, b]) =>
    comparisonSql(symbol, a, b);
const infix =
  (word) =>
  ([a, b]) =>
    `(${a.sql} ${word} ${b.sql})`;
const plain = (name) => (args) => `${name}(${args.map(({ sql }) => sql).join(", ")})`;

/** DuckDB's `//` keeps the fraction of floats and decimals. */
function wholeQuotient(args, node) {
  if (node.type === "float64") return `trunc(${operator("//")(args, node)})`;
  if (familyOf(node.type) === "int") return operator("//")(args, node);
  const factor = 10n ** BigInt(Math.max(...args.map(({ type }) => digitsOf(type).scale)));
  const [a, b] = args.map((operand) => `CAST(${widened(operand, node.type)} * ${factor} AS HUGEINT)`);
  return as({ sql: `${a} // ${b}` }, node.type);
}

/** DuckDB goes through floats where 38-digit decimals differ in scale. */
function remainder(args, node) {
  if (familyOf(node.type) !== "decimal") return operator("%")(args, node);
  const type = decimalType(MAX_DIGITS, digitsOf(node.type).scale);
  return operator("%")(
    args.map((operand) => ({ sql: as(operand, type), type })),
    node,
  );
}

const CALLS = {
  eq: comparison("="),
  ne: comparison("<>"),
  lt: comparison("<"),
  le: comparison("<="),
  gt: comparison(">"),
  ge: comparison(">="),
  between: ([x, low, high]) => `(${comparisonSql(">=", x, low)} AND ${comparisonSql("<=", x, high)})`,
  isIn([x, ...values]) {
    const type = commonType(
      [x, ...values].map((operand) => operand.type).filter((other) => other !== "null"),
    );
    return `(${type === "float64" ? as(x, type) : x.sql} IN (${values.map(({ sql }) => sql).join(", ")}))`;
  },
  isNull: ([x]) => `(${x.sql} IS NULL)`,
  isNotNull: ([x]) => `(${x.sql} IS NOT NULL)`,
  and: infix("AND"),
  or: infix("OR"),
  not: ([x]) => `(NOT ${x.sql})`,
  coalesce: (args, { type }, lenient) =>
    `coalesce(${args.map((operand) => passedAs(operand, type, lenient)).join(", ")})`,
  when(args, { type }, lenient) {
    const parts = args.map((operand, at) => {
      if (at % 2 === 1) return `THEN ${passedAs(operand, type, lenient)}`;
      return at === args.length - 1 ? `ELSE ${passedAs(operand, type, lenient)}` : `WHEN ${operand.sql}`;
    });
    return `(CASE ${parts.join(" ")} END)`;
  },

  add: operator("+"),
  sub: operator("-"),
  mul: operator("*"),
  div: ([a, b]) => `(${as(a, "float64")} / ${as(b, "float64")})`,
  intDiv: wholeQuotient,
  mod: remainder,
  neg: numeric(([x]) => `(-${x})`),
  abs: numeric(([x]) => `abs(${x})`),
  round: numeric(([x], { option }) => `round(${x}, ${option ?? 0})`),
  floor: wholeNumber("floor"),
  ceil: wholeNumber("ceil"),

  like: infix("LIKE"),
  ilike: infix("ILIKE"),
  startsWith: plain("starts_with"),
  endsWith: plain("ends_with"),
  ...Object.fromEntries(
    ["concat", "contains", "lower", "upper", "trim", "length", "substring", "replace"].map((name) => [
      name,
      plain(name),
    ]),
  ),

  extract: ([x], { option }) => `date_part('${option}', ${x.sql})`,
  truncate: ([x], { option, type }) => as({ sql: `date_trunc('${option}', ${x.sql})` }, type),
  addInterval: ([x, count], { option, type }) =>
    as({ sql: `${x.sql} + ${count.sql} * INTERVAL '1 ${option}'` }, type),
  diff: ([x, other], { option }) => `date_diff('${option}', ${other.sql}, ${x.sql})`,

  cast: ([x], { type }) => as(x, type),
  field: ([x], { option }) => `struct_extract(${x.sql}, ${sqlString(option)})`,
  map: ([x], { sql }) => `(${sql.replace("$", () => x.sql)})`,
};

export const OPERATIONS = Object.keys(CALLS);

export const CAN_FAIL = ["add", "sub", "mul", "intDiv", "mod", "neg", "abs", "round", "cast"];

/** With `lenient`, a part that fails is null. */
export function operandOf(node, lenient = false) {
  const { op, args, type } = node;
  if (op === "col") return { sql: node.name, type };
  if (op === "lit") return { sql: sqlLiteral(node), type: type === "int16" ? "int32" : type };
  const sql = CALLS[op](
    args.map((arg) => operandOf(arg, lenient)),
    node,
    lenient,
  );
  return { sql: lenient && CAN_FAIL.includes(op) ? `TRY(${sql})` : sql, type };
}
