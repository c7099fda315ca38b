import { sqlString } from "../../../../bench/support.ts";
import { as, operandOf } from "./expression-sql.ts";
import { sqlType } from "./sql-values.ts";

/** DuckDB fails on the variance of what is not finite, where Spillway gives NaN. */
const spread =
  (name, least = 2) =>
  (operand) => {
    const x = as(operand, "float64");
    return `CASE WHEN count(${x}) >= ${least} AND NOT bool_and(isfinite(${x})) THEN 'nan'::DOUBLE
    ELSE ${name}(${x}) FILTER (WHERE isfinite(${x})) END`;
  };

const CALLS = {
  count: (x) => `count(${x?.sql ?? "*"})`,
  countDistinct: (x) => `count(DISTINCT ${x.sql})`,
  sum: (x, { type }, lenient) => `${lenient ? "TRY_CAST" : "CAST"}(sum(${x.sql}) AS ${sqlType(type)})`,
  avg: (x) => `avg(${as(x, "float64")})`,
  min: (x) => `min(${x.sql})`,
  max: (x) => `max(${x.sql})`,
  anyValue: (x) => `any_value(${x.sql})`,
  variance: spread("var_samp"),
  stddev: spread("stddev_samp"),
  median: (x) => `median(${as(x, "float64")})`,
  quantile: (x, { option }) => `quantile_cont(${as(x, "float64")}, ${option})`,
  list: (x) => `list(${x.sql} ORDER BY rn)`,
  stringAgg: (x, { option }) => `string_agg(${x.sql}, ${sqlString(option)} ORDER BY rn)`,
};

/** Those that the builder reaches by `call`, unless they are as DuckDB has them. */
const CALLED = {
  stddev_pop: spread("stddev_pop", 1),
  count_if: (x) => `count_if(${x.sql})::BIGINT`,
  first: (x) => `list(${x.sql} ORDER BY rn)[1]`,
  last: (x) => `list(${x.sql} ORDER BY rn)[-1]`,
  mode: (x) => `mode(${x.sql} ORDER BY rn)`,
};

export const AGGREGATES = Object.keys(CALLS);

/** What rounding can amount to is in proportion to the size of the terms, however small the result. */
function marginSql(op, operand) {
  const x = as(operand, "float64");
  const size = `${op === "sum" ? "sum" : "max"}(abs(${x})) FILTER (WHERE isfinite(${x}))`;
  return op === "variance" ? `1e-20 * pow(${size}, 2)` : `1e-11 * ${size}`;
}

/** With `margins`, a result that is free to vary is `{ value, margin }` or `{ choices }`. */
export function aggregateSql(aggregate, { lenient, margins }) {
  const { op, args, loose } = aggregate;
  const operands = args.map((arg) => operandOf(arg, lenient));
  const [x, key] = operands;
  const sql =
    (CALLS[op] ?? CALLED[op])?.(x, aggregate, lenient) ??
    as({ sql: `${op}(${operands.map(({ sql }) => sql)})` }, aggregate.type);
  if (!margins || !loose) return sql;
  if (loose === "rounding") return `{ value: ${sql}, margin: ${marginSql(op, x)} }`;
  if (key) {
    const rows = `list({ x: ${x.sql}, key: ${key.sql} }) FILTER (WHERE ${x.sql} IS NOT NULL AND ${key.sql} IS NOT NULL)`;
    const best = `${op.slice("arg_".length)}(${key.sql}) FILTER (WHERE ${x.sql} IS NOT NULL)`;
    return `{ choices: [each.x FOR each IN ${rows} IF each.key = ${best}] }`;
  }
  return `{ choices: list(DISTINCT ${x.sql}) FILTER (WHERE ${x.sql} IS NOT NULL) }`;
}
