import { expressionsOf, partsOf, shapeOf } from "../../shape.ts";
import { stepSource } from "../builder.ts";
import { CAN_FAIL } from "../expression-sql.ts";
import { sqlType } from "../sql-values.ts";
import { aggregateSql, expressionSql, hasNoSql } from "./expressions.ts";
import { joinSelect } from "./joins.ts";
import { orderSql, Select } from "./select.ts";
import { Statement } from "./statement.ts";

// A plan as a user would write it for `engine.sql`. Steps share a SELECT where SQL allows it and the draws say so.

const namesOf = (plan) => shapeOf(plan).columns.map(({ name }) => name);
const partsOfStep = (plan) => expressionsOf(plan).flatMap(partsOf);
const isPlain = (plan) => expressionsOf(plan).every(({ op }) => op === "col");
const canFail = (plan) => partsOfStep(plan).some(({ op }) => CAN_FAIL.includes(op));

/** A bare literal as a key would be taken for a position, or refused. */
function columnOf({ statement, columns }, node) {
  if (node.op === "col") return columns.get(node.name);
  const sql = expressionSql(statement, node, columns);
  return { sql: node.op === "lit" ? `CAST(${sql} AS ${sqlType(node.type)})` : sql };
}

const projection = {
  // Columns are computed before DISTINCT and LIMIT, so for rows that the plan has left out by then.
  fits: (select, plan) => !select.sides && !select.distinct && (select.endsBy("order") || !canFail(plan)),
  write(select, plan) {
    const renamed = plan.verb === "rename" ? Object.entries(plan.names) : [];
    const changed = new Map([
      ...renamed.map(([from, to]) => [to, select.columns.get(from)]),
      ...(plan.columns ?? []).map(({ name, expression }) => [name, columnOf(select, expression)]),
    ]);
    const columns = new Map(
      namesOf(plan).map((name) => [name, changed.get(name) ?? select.columns.get(name)]),
    );
    return select.add("from", { columns, isStar: false, showsKeys: false });
  },
};

/** `fits` says whether the step can be a further clause of a SELECT, and `write` makes it one. */
const STEPS = {
  select: projection,
  withColumns: projection,
  drop: projection,
  rename: projection,

  filter: {
    fits: (select) => !select.sides && select.endsBy("order"),
    write(select, { condition }) {
      const clause = select.groupKeys ? "having" : "where";
      return select.add("where", { [clause]: [...select[clause], columnOf(select, condition).sql] });
    },
  },

  sort: {
    fits: (select, plan) =>
      select.sides || select.distinct
        ? !select.limit && !select.distinct?.length && isPlain(plan)
        : select.endsBy("order"),
    write(select, { keys }) {
      const order = keys.map(({ expression, descending, nulls }) => {
        const direction = descending ? " DESC" : select.statement.draws.pick(["", " ASC"]);
        return {
          ...columnOf(select, expression),
          direction: nulls ? `${direction} NULLS ${nulls.toUpperCase()}` : direction,
        };
      });
      return select.add("order", { order: [...order, ...select.order] });
    },
  },

  limit: {
    fits: (select) => !select.limit,
    write(select, { count, offset }) {
      const number = (value) => select.statement.literalOrParameter(value);
      return select.add("limit", {
        limit: ` LIMIT ${number(count)}${offset ? ` OFFSET ${number(offset)}` : ""}`,
      });
    },
  },

  distinct: {
    fits: (select) => select.endsBy("group"),
    write: (select) => select.add("distinct", { distinct: [] }),
  },

  head: {
    fits: (select) => !select.sides && select.endsBy("order"),
    write: (select, { keys }) =>
      select.add("distinct", { distinct: keys.map((key) => columnOf(select, key)) }),
  },

  aggregate: {
    fits: (select) => !select.sides && !select.groupKeys && select.endsBy("order"),
    write(select, { keys, aggregates }) {
      const groupKeys = keys.map(({ expression }) => columnOf(select, expression));
      const results = aggregates.map((aggregate) => [
        aggregate.name,
        { sql: aggregateSql(select.statement, aggregate, select.columns, orderSql(select.order)) },
      ]);
      const columns = new Map([...keys.map(({ name }, at) => [name, groupKeys[at]]), ...results]);
      // GROUP BY ALL passes over constants, which a computed key may be.
      const showsKeys = keys.length === 0 || groupKeys.some(({ qualified }) => qualified);
      return select.add("group", { columns, groupKeys, showsKeys, order: [], isStar: false });
    },
  },
};

function unionSelect(plan, ...inputs) {
  const [{ statement }] = inputs;
  const names = namesOf(plan);
  const sides = inputs.map((input, side) => {
    const needsReordering = side === 1 && String(names) !== String([...input.columns.keys()]);
    const select = needsReordering && input.sides ? input.nested() : input;
    if (needsReordering)
      select.add("from", {
        columns: new Map(names.map((name) => [name, select.columns.get(name)])),
        isStar: false,
      });
    const needsBrackets =
      select.order.length > 0 || select.limit || (select.sides && (side === 1 || plan.verb === "intersect"));
    return needsBrackets ? `(${select.text()})` : select.text();
  });
  const columns = new Map(names.map((name) => [name, { sql: name }]));
  const united = new Select(statement).add("from", { sides, columns });
  if (plan.verb === "unionAll") return united;
  // No further DISTINCT can be written into it.
  return united.add("distinct", { operator: `${plan.verb.toUpperCase()}${plan.all ? " ALL" : ""}` });
}

/** Each gives a statement, of the text of its input. */
const PIVOTS = {
  pivot({ keys, subject, cell, names }, input, statement) {
    const using = aggregateSql(
      statement,
      cell,
      new Map(cell.args.map(({ name }) => [name, { sql: name }])),
      "",
    );
    const labels = names.map((name, label) => `${label} AS ${name}`);
    return `PIVOT (${input}) ON ${subject.name} % 20 IN (${labels}) USING ${using} GROUP BY ${keys.map(({ name }) => name)}`;
  },
  unpivot: ({ entries, name, value }, input) =>
    `FROM (${input}) UNPIVOT INCLUDE NULLS (${value} FOR ${name} IN (${entries.map((entry) => `${entry.name} AS ${entry.name}`)}))`,
  explode({ entries, subject, name }, input, { draws }) {
    const items = `unnest([${entries.map((entry) => entry.name)}][:${subject.name} % 4])`;
    return draws.chance(50)
      ? `SELECT *, ${items} AS ${name} FROM (${input})`
      : `FROM (${input}), ${items} items(${name})`;
  },
};

function selectOf(statement, plan) {
  const { draws, pathOf } = statement;
  if (plan.verb === "read") return Select.from(statement, statement.table(plan.table), namesOf(plan));
  if (
    (plan.verb === "head" && plan.count > 1) ||
    plan.verb === "window" ||
    partsOfStep(plan).some(hasNoSql)
  ) {
    const query = `${sqlSource(plan.inputs[0], draws, pathOf)}.${stepSource(plan)}`;
    return Select.from(statement, statement.parameter(query), namesOf(plan));
  }
  const inputs = plan.inputs.map((input) => selectOf(statement, input));
  if (plan.verb in PIVOTS)
    return Select.from(statement, `(${PIVOTS[plan.verb](plan, inputs[0].text(), statement)})`, namesOf(plan));
  if (plan.verb === "join") return joinSelect(plan, ...inputs);
  if (inputs.length === 2) return unionSelect(plan, ...inputs);
  const { fits, write } = STEPS[plan.verb];
  return write(fits(inputs[0], plan) && draws.chance(80) ? inputs[0] : inputs[0].nested(), plan);
}

/** JavaScript that calls `sql()`. A step that SQL cannot say is a parameter: a verb on the query of its input. */
export function sqlSource(plan, draws, pathOf) {
  const statement = new Statement(draws, pathOf);
  return statement.source(selectOf(statement, plan).text());
}
