import { joinedColumns, pairedColumns, shapeOf } from "../shape.ts";
import { aggregateSql } from "./aggregate-sql.ts";
import { comparisonSql, operandOf, passedAs } from "./expression-sql.ts";
import { windowSql } from "./window-sql.ts";

// SQL keeps no order between steps, so wherever the order is fixed a step carries it in the column `rn`.

export const JOINS = {
  inner: "JOIN",
  left: "LEFT JOIN",
  right: "RIGHT JOIN",
  full: "FULL JOIN",
  semi: "SEMI JOIN",
  anti: "ANTI JOIN",
};

const namesOf = ({ columns }) => columns.map(({ name }) => name);
const sqlOf = (expression, { lenient }) => operandOf(expression, lenient).sql;
const aliased = (sql, name) => (sql === name ? sql : `${sql} AS ${name}`);

function select(columns, from, rowNumber) {
  return `SELECT ${[...columns, ...(rowNumber ? [aliased(rowNumber, "rn")] : [])].join(", ")} FROM ${from}`;
}

/** Names are qualified, since a result may have the name of another column of the input. */
const qualified = (node, table) => renamed(node, (name) => `${table}.${name}`);

const renamed = (node, nameOf) =>
  node.op === "col"
    ? { ...node, name: nameOf(node.name) }
    : { ...node, args: node.args.map((arg) => renamed(arg, nameOf)) };

function projection({ columns = [], names = {} }, shape, [input], options) {
  const sources = new Map([
    ...(Array.isArray(names) ? [] : Object.entries(names).map(([from, to]) => [to, `${input.name}.${from}`])),
    ...columns.map(({ name, expression }) => [name, sqlOf(qualified(expression, input.name), options)]),
  ]);
  return select(
    namesOf(shape).map((name) => aliased(sources.get(name) ?? name, name)),
    input.name,
    input.ordered && "rn",
  );
}

function join(plan, shape, [left, right], options) {
  const keys = plan.keys.map((key) => ({
    name: key.left.name,
    left: operandOf(qualified(key.left, "l"), options.lenient),
    right: operandOf(qualified(key.right, "r"), options.lenient),
  }));
  const leftColumns = shape.columns.slice(0, left.columns.length).map(({ name, type }) => {
    const key = plan.on && keys.find((candidate) => candidate.name === name);
    if (key && plan.how === "full")
      return `coalesce(${[key.left, key.right].map((side) => passedAs(side, type, options.lenient))}) AS ${name}`;
    return `${key && plan.how === "right" ? "r" : "l"}.${name}`;
  });
  const rightColumns = joinedColumns(plan, left, right).map(({ name, from }) => `r.${from} AS ${name}`);
  const paired = new Map(
    pairedColumns(plan, left, right).map(({ name, from }) => [name, from ? `r.${from}` : `l.${name}`]),
  );
  const conditions = [
    ...keys.map((key) => comparisonSql("=", key.left, key.right)),
    ...(plan.where
      ? [
          sqlOf(
            renamed(plan.where, (name) => paired.get(name)),
            options,
          ),
        ]
      : []),
  ];
  return select(
    [...leftColumns, ...rightColumns],
    `${left.name} l ${JOINS[plan.how] ?? "JOIN"} ${right.name} r ON ${conditions.join(" AND ") || "true"}`,
  );
}

/** An input's columns in the order and the types of the result. */
const unitedColumns = (shape, input, { lenient }) =>
  shape.columns.map(({ name, type }) => {
    const own = input.columns.find((column) => column.name === name);
    return aliased(passedAs({ sql: name, type: own.type }, type, lenient), name);
  });

const compare = ({ verb, all }, shape, inputs, options) =>
  inputs
    .map((input) => select(unitedColumns(shape, input, options), input.name))
    .join(` ${verb.toUpperCase()}${all ? " ALL" : ""} `);

const STEPS = {
  select: projection,
  withColumns: projection,
  drop: projection,
  rename: projection,
  join,
  except: compare,
  intersect: compare,
  filter: ({ condition }, _shape, [input], options) =>
    `SELECT * FROM ${input.name} WHERE ${sqlOf(condition, options)}`,
  limit: ({ count, offset }, _shape, [input]) =>
    `SELECT * FROM ${input.name} ORDER BY rn LIMIT ${count} OFFSET ${offset}`,
  distinct: (_plan, shape, [input]) => `SELECT DISTINCT ${namesOf(shape).join(", ")} FROM ${input.name}`,

  sort({ keys }, shape, [input], options) {
    const order = keys.map(
      ({ expression, descending, nulls = "last" }) =>
        `${sqlOf(expression, options)} ${descending ? "DESC" : "ASC"} NULLS ${nulls.toUpperCase()}`,
    );
    const rank = `row_number() OVER (ORDER BY ${[...order, ...(input.ordered ? ["rn"] : [])].join(", ")})`;
    return select(namesOf(shape), input.name, rank);
  },

  head({ keys, count }, shape, [input], options) {
    const rank = `row_number() OVER (PARTITION BY ${keys.map((key) => sqlOf(key, options)).join(", ")} ORDER BY rn)`;
    return `${select(namesOf(shape), `(SELECT *, ${rank} AS place FROM ${input.name}) ranked`)} WHERE place <= ${count}`;
  },

  window({ windows, most }, _shape, [input], options) {
    if (most) return `SELECT * FROM ${input.name} QUALIFY ${windowSql(windows[0], options)} <= ${most}`;
    return `SELECT *, ${windows.map((window) => `${windowSql(window, options)} AS ${window.name}`)} FROM ${input.name}`;
  },
  aggregate({ keys, aggregates }, _shape, [input], options) {
    const columns = [
      ...keys.map(({ name, expression }) => aliased(sqlOf(expression, options), name)),
      ...aggregates.map((aggregate) => `${aggregateSql(aggregate, options)} AS ${aggregate.name}`),
    ];
    if (keys.length === 0) return select(columns, input.name, "0");
    return `${select(columns, input.name)} GROUP BY ${keys.map((_key, at) => at + 1).join(", ")}`;
  },

  pivot({ keys, subject, cell, names }, _shape, [input]) {
    const called = cell.op === "countDistinct" ? "count(DISTINCT " : `${cell.op}(`;
    const cells = names.map(
      (name, label) => `${called}${cell.args[0].name}) FILTER (${subject.name} % 20 = ${label}) AS ${name}`,
    );
    const groups = keys.map(({ name }) => name);
    return `${select([...groups, ...cells], input.name)} GROUP BY ${groups.join(", ")}`;
  },
  unpivot({ entries, name, value }, shape, [input], { lenient }) {
    const sides = entries.map((entry, side) => {
      const passed = passedAs({ sql: entry.name, type: entry.type }, shape.columns.at(-1).type, lenient);
      const added = [`'${entry.name}' AS ${name}`, `${passed} AS ${value}`, `${side} AS side`];
      return select([...namesOf(shape).slice(0, -2), ...added], input.name, shape.ordered && "rn");
    });
    return select(
      namesOf(shape),
      `(${sides.join(" UNION ALL ")}) sides`,
      shape.ordered && "row_number() OVER (ORDER BY rn, side)",
    );
  },
  explode({ entries, subject, name }, shape, [input]) {
    const items = `[${namesOf({ columns: entries })}][1:${subject.name} % 4]`;
    const added = [`unnest(${items}) AS ${name}`, `generate_subscripts(${items}, 1) AS side`];
    const rows = select([...namesOf(shape).slice(0, -1), ...added], input.name, shape.ordered && "rn");
    return select(
      namesOf(shape),
      `(${rows}) sides`,
      shape.ordered && "row_number() OVER (ORDER BY rn, side)",
    );
  },
  unionAll(_plan, shape, inputs, options) {
    const sides = inputs.map((input, side) =>
      select([...unitedColumns(shape, input, options), `${side} AS side`], input.name, shape.ordered && "rn"),
    );
    const rank = shape.ordered && "row_number() OVER (ORDER BY side, rn)";
    return select(namesOf(shape), `(${sides.join(" UNION ALL ")}) sides`, rank);
  },
};

/** The plan as named steps, each of which reads earlier ones or tables, and the query that gives its rows. */
export function sqlSteps(root) {
  const steps = [];
  const visit = (plan) => {
    const shape = shapeOf(plan);
    if (plan.verb === "read") return { ...shape, name: plan.table };
    const inputs = plan.inputs.map(visit);
    const name = `s${steps.length}`;
    steps.push({ name, plan, inputs, sql: (options = {}) => STEPS[plan.verb](plan, shape, inputs, options) });
    return { ...shape, name };
  };
  const last = visit(root);
  return { steps, result: select(namesOf(last), last.name) + (last.ordered ? " ORDER BY rn" : "") };
}

/** The plan as one statement. */
export function toSql(plan) {
  const { steps, result } = sqlSteps(plan);
  return steps.length === 0
    ? result
    : `WITH ${steps.map(({ name, sql }) => `${name} AS (${sql()})`).join(",\n  ")}\n${result}`;
}
