import * as spillway from "../../../../src/index.ts";

// A plan is written out as source and that is run, so what a failure prints can be pasted into a test.

const quote = JSON.stringify;
const list = (items) => items.filter((item) => item !== undefined).join(", ");
const record = (entries) => `{ ${list(entries.map(([name, source]) => `${name}: ${source}`))} }`;

export function valueSource(value) {
  if (typeof value === "bigint") return `${value}n`;
  if (value instanceof Date) return `new Date(${quote(value)})`;
  if (value instanceof Uint8Array) return `Uint8Array.of(${value})`;
  return typeof value === "string" ? quote(value) : String(value);
}

/** In a method a bare value is a literal, and in a verb a bare string is a column. */
const operand = (node) => (node.op === "lit" ? valueSource(node.value) : expression(node));
const key = (node) => (node.op === "col" ? quote(node.name) : expression(node));

function whenSource(args) {
  const parts = args.map((arg, at) => {
    if (at % 2 === 1) return `then(${operand(arg)})`;
    return at === args.length - 1 ? `otherwise(${operand(arg)})` : `when(${expression(arg)})`;
  });
  return parts.join(".");
}

function expression(node) {
  const { op, args, type, option } = node;
  if (op === "col") return `col(${quote(node.name)})`;
  if (op === "lit") return `lit(${valueSource(node.value)})`;
  if (op === "when") return whenSource(args);
  if (op === "coalesce" || op === "concat") return `${op}(${list(args.map(expression))})`;
  const [first, ...others] = [expression(args[0]), ...args.slice(1).map(operand)];
  if (op === "isIn") return `${first}.isIn([${list(others)}])`;
  if (op === "cast" || op === "map") return `${first}.${op}(${list([node.source, quote(type)])})`;
  return `${first}.${op}(${list([...others, quote(option)])})`;
}

const computed = (columns) => record(columns.map((column) => [column.name, expression(column.expression)]));
const isPlain = ({ name, expression }) => expression.op === "col" && expression.name === name;

function sortKey({ expression, descending, nulls }) {
  if (!descending && !nulls) return key(expression);
  return `${descending ? "desc" : "asc"}(${list([key(expression), nulls && record([["nulls", quote(nulls)]])])})`;
}

function windowSource({ op, args, option, partition, order, rows, range }) {
  const options = Object.entries({
    partitionBy: partition.map(key),
    orderBy: order.map(sortKey),
    rows: rows?.map(valueSource),
    range: range?.map(valueSource),
  }).flatMap(([name, items]) => (items?.length > 0 ? [[name, `[${list(items)}]`]] : []));
  return `${op}(${list([...args.map(key), quote(option)])}).over(${record(options)})`;
}

const VERBS = {
  window: ({ windows, most }) =>
    most
      ? `filter(${windowSource(windows[0])}.le(${most}))`
      : `withColumns(${record(windows.map((window) => [window.name, windowSource(window)]))})`,
  filter: ({ condition }) => `filter(${expression(condition)})`,
  select: ({ columns }) =>
    `select(${columns.every(isPlain) ? list(columns.map(({ name }) => quote(name))) : computed(columns)})`,
  withColumns: ({ columns }) => `withColumns(${computed(columns)})`,
  drop: ({ names }) => `drop(${list(names.map((name) => quote(name)))})`,
  rename: ({ names }) => `rename(${quote(names)})`,
  limit: ({ count, offset }) => `limit(${list([count, offset || undefined])})`,
  sort: ({ keys }) => `sort(${list(keys.map(sortKey))})`,
  distinct: () => "distinct()",
  head: ({ keys, count }) =>
    `groupBy(${list(keys.map((node, at) => (node.op === "col" ? key(node) : record([[`key${at}`, key(node)]]))))}).head(${count})`,
  aggregate({ keys, aggregates }) {
    const groups = list(keys.map((column) => (isPlain(column) ? quote(column.name) : computed([column]))));
    const calls = aggregates.map(({ name, op, args, option, isCalled }) => [
      name,
      isCalled
        ? `call(${list([quote(op), ...args.map(expression)])})`
        : `${op}(${list([...args.map(key), quote(option)])})`,
    ]);
    return `${groups && `groupBy(${groups}).`}aggregate(${record(calls)})`;
  },
  pivot({ keys, subject, cell, names }) {
    const cells = `${expression(subject)}.mod(20), ${cell.op}(${key(cell.args[0])}), { values: [${[...names.keys()]}] }`;
    return `groupBy(${list(keys.map(({ name }) => quote(name)))}).pivot(${cells}).rename(${quote({ ...names })})`;
  },
  unpivot: ({ entries, name, value }) => `unpivot([${list(entries.map(key))}], ${quote({ name, value })})`,
  explode: ({ entries, subject, name }) =>
    `withColumns({ ${name}: call("list_slice", call("list_value", ${list(entries.map(expression))}), 1, ${expression(subject)}.mod(4)) }).explode(${quote(name)})`,
  unionAll: (_plan, other) => `unionAll(${other})`,
  except: ({ all }, other) => `except(${other}${all ? ", { all: true }" : ""})`,
  intersect: ({ all }, other) => `intersect(${other}${all ? ", { all: true }" : ""})`,
  join({ how, keys, on, where, suffix }, other) {
    const [leftOn, rightOn] = ["left", "right"].map((side) => quote(keys.map((pair) => pair[side].name)));
    const options = [
      keys.length > 0 && (on ? `on: ${leftOn}` : `leftOn: ${leftOn}, rightOn: ${rightOn}`),
      `how: ${quote(how)}`,
      where && `where: ${expression(where)}`,
      suffix !== "_right" && `suffix: ${quote(suffix)}`,
    ];
    return `join(${other}, { ${list(options.filter(Boolean))} })`;
  },
};

export const stepSource = (plan, other) => VERBS[plan.verb](plan, other);

/** The steps that are an input more than once, each after those that it reads. */
function stepsUsedTwice(root) {
  const uses = new Map();
  const visit = (plan) => {
    if (!uses.has(plan)) plan.inputs.forEach(visit);
    uses.set(plan, (uses.get(plan) ?? 0) + 1);
  };
  visit(root);
  return [...uses.keys()].filter((plan) => uses.get(plan) > 1);
}

export function builderSource(root) {
  const shared = stepsUsedTwice(root);
  const use = (plan, indent) => (shared.includes(plan) ? `q${shared.indexOf(plan)}` : chain(plan, indent));
  function chain(plan, indent) {
    if (plan.verb === "read") return `read(${quote(plan.table)})`;
    const [input, other] = plan.inputs;
    return `${use(input, indent)}\n${indent}.${stepSource(plan, other && use(other, `${indent}  `))}`;
  }
  if (shared.length === 0) return chain(root, "  ");
  const constants = shared.map((plan, at) => `const q${at} = ${chain(plan, "  ")};\n`);
  return `(() => {\n${constants.join("")}return ${chain(root, "  ")};\n})()`;
}

/** Among the `functions` that the source may call, `read` gives the query of a table by its name. */
export function toQuery(source, functions) {
  const names = { ...spillway, ...functions };
  return new Function(...Object.keys(names), `return ${source}`)(...Object.values(names));
}
