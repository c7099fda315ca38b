import { commonType, isSortable } from "./types.ts";

/*
 * A plan is `{ verb, inputs, ...details }`, and an expression `{ op, args, type, ...details }`.
 *
 * A plan's shape is its columns, whether the order of its rows is fixed, and any columns that tell all its rows
 * apart. A column is `loose` where its values are free to vary, so that nothing later may depend on them.
 */

export class InvalidPlan extends Error {}

function demand(condition) {
  if (!condition) throw new InvalidPlan();
}

const namesOf = (columns) => columns.map(({ name }) => name);
const isFirm = (column) => !column.loose;

/** Those of the step itself, and not of its inputs. */
export function expressionsOf({ condition, columns = [], keys = [], aggregates = [], windows = [] }) {
  const all = [
    condition,
    ...[...columns, ...keys].map((item) => item.expression ?? item),
    ...aggregates.flatMap(({ args }) => args),
    ...windows.flatMap(({ args, partition, order }) => [
      ...args,
      ...partition,
      ...order.map((key) => key.expression),
    ]),
  ];
  return all.filter((node) => node?.op);
}

export const partsOf = (expression) => [expression, ...expression.args.flatMap(partsOf)];

function checkExpression(expression, columns) {
  const { op, name, type, args } = expression;
  if (op === "col")
    demand(columns.some((column) => column.name === name && column.type === type && isFirm(column)));
  for (const arg of args) checkExpression(arg, columns);
}

function computed(named, input) {
  return named.map(({ name, expression }) => {
    checkExpression(expression, input.columns);
    return { name, type: expression.type };
  });
}

/** The right's columns that a join gives, each with the name that it has there. */
export function joinedColumns({ how, keys, on, suffix }, left, right) {
  if (how === "semi" || how === "anti") return [];
  return right.columns
    .filter(({ name }) => !(on && keys.some((key) => key.right.name === name)))
    .map(({ name, type }) => ({
      name: namesOf(left.columns).includes(name) ? name + suffix : name,
      type,
      from: name,
    }));
}

function united(left, right) {
  demand(left.columns.length === right.columns.length && [...left.columns, ...right.columns].every(isFirm));
  return left.columns.map(({ name, type }) => {
    const other = right.columns.find((column) => column.name === name);
    demand(other && commonType([type, other.type]));
    return { name, type: commonType([type, other.type]) };
  });
}

/** The columns that a join's `where` can read. */
export const pairedColumns = (plan, left, right) => [
  ...left.columns,
  ...joinedColumns({ ...plan, how: "inner" }, left, right),
];

/** Whether a window's result shows the order of the rows that tie. */
export const seesTies = ({ op, rows }) =>
  rows !== undefined || /^(rowNumber|ntile|lag|lead|\w+Value)$/.test(op);

const SHAPES = {
  read: ({ columns }) => ({ columns, ordered: true }),

  filter({ condition }, input) {
    checkExpression(condition, input.columns);
    return input;
  },

  select: ({ columns }, input) => ({ columns: computed(columns, input), ordered: input.ordered }),

  withColumns({ columns }, input) {
    const all = new Map(
      [...input.columns, ...computed(columns, input)].map((column) => [column.name, column]),
    );
    return { columns: [...all.values()], ordered: input.ordered };
  },

  drop({ names }, input) {
    const columns = input.columns.filter(({ name }) => !names.includes(name));
    demand(columns.length === input.columns.length - names.length);
    return { columns, ordered: input.ordered };
  },

  rename({ names }, input) {
    demand(Object.keys(names).every((name) => namesOf(input.columns).includes(name)));
    const columns = input.columns.map((column) => ({ ...column, name: names[column.name] ?? column.name }));
    return { columns, ordered: input.ordered };
  },

  limit(_plan, input) {
    demand(input.ordered);
    return input;
  },

  sort({ keys }, input) {
    for (const { expression } of keys) checkExpression(expression, input.columns);
    demand(keys.length > 0 && keys.every(({ expression }) => isSortable(expression.type)));
    const sortedBy = keys.map(({ expression }) => expression.op === "col" && expression.name);
    const breaksTies = (input.unique ?? namesOf(input.columns)).every((name) => sortedBy.includes(name));
    return { ...input, ordered: input.ordered || breaksTies };
  },

  distinct(_plan, { columns }) {
    demand(columns.every(isFirm));
    return { columns, ordered: false };
  },

  head({ keys }, input) {
    for (const key of keys) checkExpression(key, input.columns);
    const names = namesOf(keys.filter(({ op }) => op === "col"));
    demand(input.ordered && keys.length > 0 && new Set(names).size === names.length);
    return { columns: input.columns, ordered: false };
  },

  window(plan, input) {
    for (const expression of expressionsOf(plan)) checkExpression(expression, input.columns);
    demand(plan.windows.length > 0 && (input.ordered || !plan.windows.some(seesTies)));
    const results = plan.most ? [] : plan.windows.map(({ name, type }) => ({ name, type }));
    return { columns: [...input.columns, ...results], ordered: input.ordered };
  },
  aggregate({ keys, aggregates }, input) {
    for (const { op, args } of aggregates) {
      for (const arg of args) checkExpression(arg, input.columns);
      demand(input.ordered || !["list", "stringAgg", "first", "last", "mode"].includes(op));
    }
    demand(aggregates.length > 0);
    const results = aggregates.map(({ name, type, loose }) => ({ name, type, loose }));
    return {
      columns: [...computed(keys, input), ...results],
      ordered: keys.length === 0,
      unique: namesOf(keys),
    };
  },

  pivot({ keys, subject, cell, names }, input) {
    for (const expression of [subject, cell]) checkExpression(expression, input.columns);
    demand(keys.length > 0);
    const cells = names.map((name) => ({ name, type: cell.type }));
    return { columns: [...computed(keys, input), ...cells], ordered: false, unique: namesOf(keys) };
  },
  unpivot({ entries, name, value }, input) {
    for (const entry of entries) checkExpression(entry, input.columns);
    const type = commonType(entries.map((entry) => entry.type));
    demand(type);
    const kept = input.columns.filter((column) => !namesOf(entries).includes(column.name));
    return { columns: [...kept, { name, type: "string" }, { name: value, type }], ordered: input.ordered };
  },
  explode({ entries, subject, name }, input) {
    for (const expression of [subject, ...entries]) checkExpression(expression, input.columns);
    return { columns: [...input.columns, { name, type: entries[0].type }], ordered: input.ordered };
  },
  unionAll: (_plan, left, right) => ({
    columns: united(left, right),
    ordered: left.ordered && right.ordered,
  }),
  except: (_plan, left, right) => ({ columns: united(left, right), ordered: false }),
  intersect: (_plan, left, right) => ({ columns: united(left, right), ordered: false }),

  join(plan, left, right) {
    demand([...left.columns, ...right.columns].every(isFirm));
    demand(plan.how === "cross" ? plan.keys.length === 0 : plan.keys.length > 0 || plan.where);
    if (plan.where) {
      const paired = pairedColumns(plan, left, right);
      demand(new Set(namesOf(paired)).size === paired.length);
      checkExpression(plan.where, paired);
    }
    const types = new Map();
    for (const key of plan.keys) {
      checkExpression(key.left, left.columns);
      checkExpression(key.right, right.columns);
      if (plan.on && plan.how === "right") types.set(key.left.name, key.right.type);
      if (plan.on && plan.how === "full")
        types.set(key.left.name, commonType([key.left.type, key.right.type]));
    }
    const columns = [...left.columns, ...joinedColumns(plan, left, right)];
    return {
      columns: columns.map(({ name, type }) => ({ name, type: types.get(name) ?? type })),
      ordered: false,
    };
  },
};

/** Throws `InvalidPlan` unless the plan means something, and has one right result. */
export function shapeOf(plan) {
  const shape = SHAPES[plan.verb](plan, ...plan.inputs.map(shapeOf));
  demand(shape.columns.length > 0 && new Set(namesOf(shape.columns)).size === shape.columns.length);
  return shape;
}
