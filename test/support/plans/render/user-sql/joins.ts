import { joinedColumns, pairedColumns, shapeOf } from "../../shape.ts";
import { JOINS } from "../plan-sql.ts";
import { expressionSql } from "./expressions.ts";
import { Select } from "./select.ts";

const exactly = ({ qualified }) => ({ sql: qualified, qualified });

/** A key that is null, or that meets only nulls, has no match, which NOT IN alone would not say. */
function asCondition({ how, keys: [key] }, left, right) {
  const { draws } = left.statement;
  const [ours, theirs] = [left.columns.get(key.left.name).sql, right.columns.get(key.right.name).sql];
  const values = `SELECT ${theirs} FROM ${right.from}`;
  const ways = {
    semi: [`${ours} IN (${values})`, `${ours} = ANY (${values})`, `(${ours} IN (${values})) IS TRUE`],
    anti: [
      `(${ours} IN (${values})) IS NOT TRUE`,
      `(${ours} IS NULL OR ${ours} NOT IN (${values} WHERE ${theirs} IS NOT NULL))`,
    ],
  };
  return left.add("where", { where: [...left.where, draws.pick(ways[how])] });
}

/** The one column that a join `on` a name makes of two. */
function mergedKey(how, left, right) {
  if (how !== "full") return exactly(how === "right" ? right : left);
  return exactly({ qualified: `coalesce(${left.qualified}, ${right.qualified})` });
}

/** Whether a further table can go into its FROM. JOIN binds tighter than a comma, and WHERE comes after both. */
const takesTable = (select, byComma) =>
  !select.sides &&
  select.endsBy(byComma && select.isQualified ? "where" : "from") &&
  [...select.columns.values()].every(({ qualified }) => qualified);

export function joinSelect(plan, first, second) {
  const { how, keys, on, where } = plan;
  const { statement } = first;
  const { draws } = statement;
  const right = second.nested();
  if ((how === "semi" || how === "anti") && keys.length === 1 && !where && draws.chance(50))
    return asCondition(plan, !first.sides && first.endsBy("where") ? first : first.nested(), right);

  const way =
    how === "cross"
      ? "comma"
      : draws.pick([
          "on",
          ...(on && !where ? ["using", "using"] : []),
          ...(how === "inner" ? ["comma"] : []),
        ]);
  const left = way !== "using" && takesTable(first, way === "comma") ? first : first.nested();
  const columns = new Map([...left.columns].map(([name, column]) => [name, exactly(column)]));
  const conditions = keys.map((key) => {
    const pair = [left.columns.get(key.left.name), right.columns.get(key.right.name)];
    if (on) columns.set(key.left.name, mergedKey(how, ...pair));
    if (way === "using") columns.get(key.left.name).sql = statement.spelled(key.left.name);
    return draws
      .some(pair, 2, 2)
      .map(({ qualified }) => qualified)
      .join(" = ");
  });
  const shapes = plan.inputs.map(shapeOf);
  if (where) {
    const paired = pairedColumns(plan, ...shapes).map(({ name, from }) => [
      name,
      exactly(from ? right.columns.get(from) : left.columns.get(name)),
    ]);
    conditions.push(expressionSql(statement, where, new Map(paired)));
  }
  for (const { name, from } of joinedColumns(plan, ...shapes))
    columns.set(name, exactly(right.columns.get(from)));

  const joined = Object.assign(new Select(statement), {
    columns,
    inputs: [...left.inputs, ...right.inputs],
    isQualified: way !== "using",
  });
  if (way === "comma")
    return joined.add("where", {
      from: `${left.from}, ${right.from}`,
      where: [...left.where, ...conditions],
    });
  const condition =
    way === "using"
      ? `USING (${keys.map((key) => statement.spelled(key.left.name)).join(", ")})`
      : `ON ${conditions.join(" AND ")}`;
  return joined.add("from", { from: `${left.from} ${JOINS[how]} ${right.from} ${condition}` });
}
