import { sqlString } from "../../../../bench/support.ts";
import { seesTies } from "../shape.ts";
import { familyOf } from "../types.ts";
import { as, operandOf } from "./expression-sql.ts";

function endSql(end) {
  const [count, unit] = String(end).split(" ");
  if (Number(count) === 0) return "CURRENT ROW";
  const size = Math.abs(count);
  const offset = size === Infinity ? "UNBOUNDED" : unit ? `INTERVAL ${size} ${unit}` : size;
  return `${offset} ${count < 0 ? "PRECEDING" : "FOLLOWING"}`;
}

export function windowSql(window, { lenient }) {
  const { op, args, option, partition, order, rows, range } = window;
  const keys = order.map(({ expression, descending, nulls = "last" }) => {
    const key = operandOf(expression, lenient);
    // DuckDB finds the ends of a range in the key's own type, which they may overflow.
    const sql = range && familyOf(key.type) === "int" ? as(key, "decimal(30,1)") : key.sql;
    return `${sql} ${descending ? "DESC" : "ASC"} NULLS ${nulls}`;
  });
  // A last key would leave a range no peers, so there the function itself is told their order.
  const ordersItself = !rows && op.endsWith("Value");
  const overKeys = seesTies(window) && !ordersItself ? [...keys, "rn"] : keys;
  const ends = rows ?? range ?? (ordersItself && [-Infinity, 0]);
  const over = [
    partition.length > 0 && `PARTITION BY ${partition.map((key) => operandOf(key, lenient).sql)}`,
    overKeys.length > 0 && `ORDER BY ${overKeys}`,
    ends && `${rows ? "ROWS" : "RANGE"} BETWEEN ${ends.map(endSql).join(" AND ")}`,
  ];
  const inputs = args.map(({ name }) => name).concat(op === "stringAgg" ? sqlString(option) : (option ?? []));
  const name = op === "countDistinct" ? "count(DISTINCT " : `${op.replaceAll(/[A-Z]/g, "_$&")}(`;
  const call = `${name}${inputs}${ordersItself ? ` ORDER BY ${[...keys, "rn"]}` : ""})`;
  return as({ sql: `${call} OVER (${over.filter(Boolean).join(" ")})` }, window.type);
}
