import { JOINS } from "../render/plan-sql.ts";
import { isDistinctOn, isGrouped, nodesIn, outputsOf, SEE_ORDER } from "./tree.ts";

const SQL_TYPES = { number: "INTEGER", text: "VARCHAR", bool: "BOOLEAN" };

const list = (nodes) => nodes.map(textOf).join(", ");
const clause = (words, text) => (text ? ` ${words} ${text}` : "");
const optional = (words, node) => clause(words, node && textOf(node));
const directed = (text, { descending, nullsFirst }) =>
  `${text}${descending ? " DESC" : ""}${nullsFirst ? " NULLS FIRST" : ""}`;
const bracketedUnless = (op, node) => (node.op === op ? textOf(node) : `(${textOf(node)})`);

function callText({ name, args }) {
  const [first, ...others] = args.map(textOf);
  if (name === "case") return `CASE WHEN ${first} THEN ${others[0]} ELSE ${others[1]} END`;
  if (/^[a-z]/.test(name)) return `${name}(${list(args)})`;
  if (name === "NOT") return `(NOT ${first})`;
  if (name === "IN") return `(${first} IN (${others.join(", ")}))`;
  return `(${[first, name, ...others].join(" ")})`;
}

/** JOIN binds tighter than a comma, so one under a JOIN is spelled out. */
function joinText({ how, left, right, on, nearest }, mayUseComma = true) {
  const isComma = how === "comma" && mayUseComma;
  const first = left.op === "join" ? joinText(left, isComma) : textOf(left);
  const second = right.op === "join" ? `(${joinText(right, false)})` : textOf(right);
  if (nearest) return `${first} ASOF ${JOINS[how]} ${second} ON ${textOf(nearest)}${optional("AND", on)}`;
  return `${first}${isComma ? "," : ` ${JOINS[how] ?? "CROSS JOIN"}`} ${second}${optional("ON", on)}`;
}

function keysText({ keys, sets }) {
  if (!sets) return list(keys);
  const written = sets.places.map((places) => `(${list(places.map((place) => keys[place]))})`);
  return `${sets.word} (${sets.word === "GROUPING SETS" ? written.join(", ") : list(keys)})`;
}

function selectText(select) {
  const { id, distinct, outputs, from, where, having, qualify } = select;
  const showsGrouping = nodesIn({ outputs, having }).some(({ owner }) => owner === id);
  return [
    `SELECT ${distinct ? "DISTINCT " : ""}${list(outputs)}`,
    optional("FROM", from),
    optional("WHERE", where),
    clause("GROUP BY", keysText(select) || (isGrouped(select) && !showsGrouping && "()")),
    optional("HAVING", having),
    optional("QUALIFY", qualify),
  ].join("");
}

const TEXTS = {
  column: ({ alias, name }) => `${alias}.${name}`,
  literal({ type, value }) {
    if (value === null) return `NULL::${SQL_TYPES[type]}`;
    return type === "text" ? `'${value}'` : String(value);
  },
  call: callText,
  grouping: ({ args }) => `GROUPING(${list(args)})`,
  aggregate(node) {
    const { name, args, distinct, filter, order } = node;
    const keys =
      SEE_ORDER.includes(name) && [...order.map(textOf), directed(textOf(args[0]), node)].join(", ");
    const inputs = `${distinct ? "DISTINCT " : ""}${list(args) || "*"}${name === "string_agg" ? ", '/'" : ""}`;
    const text = `${name}(${inputs}${clause("ORDER BY", keys)})${filter ? ` FILTER (WHERE ${textOf(filter)})` : ""}`;
    return name === "list" ? `len(${text})` : text;
  },
  window({ name, args, distinct, filter, ignoresNulls, partition, sortKeys, unit, from, to, exclude }) {
    const inputs = `${distinct ? "DISTINCT " : ""}${list(args)}${name === "string_agg" ? ", '/'" : ""}`;
    const frame = unit
      ? ` ${unit} BETWEEN ${textOf(from)} AND ${textOf(to)}${clause("EXCLUDE", exclude)}`
      : "";
    const over = clause("PARTITION BY", list(partition)) + clause("ORDER BY", list(sortKeys)) + frame;
    const text = `${name}(${inputs}${ignoresNulls ? " IGNORE NULLS" : ""})`;
    return `${text}${filter ? ` FILTER (WHERE ${textOf(filter)})` : ""} OVER (${over.trim()})`;
  },
  bound: ({ kind, offset }) =>
    kind === "CURRENT ROW" ? kind : `${offset ? textOf(offset) : "UNBOUNDED"} ${kind}`,
  scalar: ({ query }) => `(${textOf(query)})`,
  exists: ({ query }) => `EXISTS (${textOf(query)})`,
  quantified: ({ args, comparison, word, query }) =>
    `(${args.length > 1 ? `(${list(args)})` : list(args)} ${comparison ? `${comparison} ` : ""}${word} (${textOf(query)}))`,
  output: ({ name, value }) => `${textOf(value)} AS ${name}`,
  // A bare literal would be taken for a position, or refused.
  key: (key) =>
    directed(key.value.op === "literal" ? `coalesce(${textOf(key.value)})` : textOf(key.value), key),

  table: ({ name, alias }) => `${name} ${alias}`,
  range: ({ name, start, end, alias }) => `${name}(${start}, ${textOf(end)}) ${alias}(i)`,
  derived: ({ query, isLateral, alias }) => `${isLateral ? "LATERAL " : ""}(${textOf(query)}) ${alias}`,
  join: joinText,

  select: selectText,
  set: ({ operator, all, byName, left, right }) =>
    [left, right]
      .map((side) => bracketedUnless("select", side))
      .join(` ${operator}${all ? " ALL" : ""}${byName ? " BY NAME" : ""} `),
  with: ({ name, definition, body }) => `WITH ${name} AS (${textOf(definition)}) ${textOf(body)}`,
  ordered(node) {
    const { body, count, offset } = node;
    const keys = [
      ...(body.order ?? []).map(textOf),
      ...outputsOf(body).map((_, at) => directed(at + 1, node)),
    ];
    const rows = isDistinctOn(node) ? textOf(body).replace("SELECT", "SELECT DISTINCT ON (1)") : textOf(body);
    return `${rows} ORDER BY ${keys.join(", ")}${clause("LIMIT", count?.toString())}${clause("OFFSET", offset)}`;
  },
};

export function textOf(node) {
  return TEXTS[node.op](node);
}
