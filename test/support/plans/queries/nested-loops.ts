import { textOf } from "./text.ts";
import { aliasesOf, isDistinctOn, isGrouped, outputsOf } from "./tree.ts";
import { windowValue } from "./window-meaning.ts";

// What a query means, as the standard defines it: each subquery runs again for each row. This settles the queries that
// DuckDB refuses or gets wrong. A `row` maps each alias to its table's row, a WITH query's name to its rows, and the id
// of a grouped SELECT to the rows of its group. Its `nulls` are the texts of the keys that its grouping sets leave out.

const strict =
  (work) =>
  (...values) =>
    values.includes(null) ? null : work(...values);
const not = strict((value) => !value);
const anyOf = (values) => values.includes(true) || (values.includes(null) ? null : false);
const allOf = (values) => not(anyOf(values.map((value) => not(value))));
const equal = strict((a, b) => a === b);

const CALLS = {
  "=": equal,
  "<>": strict((a, b) => a !== b),
  "<": strict((a, b) => a < b),
  "<=": strict((a, b) => a <= b),
  ">": strict((a, b) => a > b),
  ">=": strict((a, b) => a >= b),
  "+": strict((a, b) => a + b),
  "-": strict((a, b) => a - b),
  "||": strict((a, b) => a + b),
  abs: strict(Math.abs),
  coalesce: (a, b) => a ?? b,
  nullif: (a, b) => (a === b ? null : a),
  case: (condition, a, b) => (condition ? a : b),
  AND: (...values) => allOf(values),
  OR: (...values) => anyOf(values),
  NOT: not,
  IN: (value, ...items) => anyOf(items.map((item) => equal(value, item))),
  "IS NULL": (value) => value === null,
  "IS NOT NULL": (value) => value !== null,
  "IS NOT TRUE": (value) => value !== true,
  "IS DISTINCT FROM": (a, b) => a !== b,
  "IS NOT DISTINCT FROM": (a, b) => a === b,
};

const TOTALS = {
  sum: (a, b) => a + b,
  min: (a, b) => (CALLS["<"](b, a) ? b : a),
  max: (a, b) => (CALLS[">"](b, a) ? b : a),
  any_value: (first) => first,
  string_agg: (a, b) => `${a}/${b}`,
};

function groupsOf(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}

const distinctBy = (items, keyOf) => groupsOf(items, keyOf).map(([first]) => first);

/** Each item has its `keys`, and each of those a direction. */
function sorted(items, directions) {
  const compare = (a, b, { descending, nullsFirst }) => {
    if (a === b) return 0;
    if (a === null || b === null) return (a === null) === Boolean(nullsFirst) ? -1 : 1;
    return a < b === Boolean(descending) ? 1 : -1;
  };
  return items.toSorted((a, b) =>
    directions.reduce((order, direction, at) => order || compare(a.keys[at], b.keys[at], direction), 0),
  );
}

const valuesOf = (nodes, row) => nodes.map((node) => run(node, row));
const passes = (condition, row) => condition === undefined || run(condition, row) === true;
const aliased = (alias, records, row) => records.map((record) => ({ ...row, [alias]: record }));

/** Each result, with the values of the SELECT's own sort keys. */
function selected(select, outer) {
  const { id, from, where, keys, having, qualify, outputs, distinct, order } = select;
  let rows = (from ? run(from, outer) : [outer]).filter((row) => passes(where, row));
  if (isGrouped(select)) {
    const grouped = (places) => {
      const own = places.map((place) => keys[place]);
      const leftOut = keys.map(textOf).filter((key) => !own.map(textOf).includes(key));
      const groups = own.length > 0 ? groupsOf(rows, (row) => valuesOf(own, row)) : [rows];
      const nulls = [...(outer.nulls ?? []), ...leftOut];
      return groups.map((group) => ({ ...outer, ...group[0], [id]: group, nulls }));
    };
    rows = (select.sets?.places ?? [[...keys.keys()]]).flatMap(grouped).filter((row) => passes(having, row));
  }
  const windowed = { rows: [], partitions: new Map() };
  windowed.rows = rows.map((row) => ({ ...row, [`${id} windows`]: windowed }));
  const results = windowed.rows
    .filter((row) => passes(qualify, row))
    .map((row) => ({
      record: Object.fromEntries(outputs.map(({ name, value }) => [name, run(value, row)])),
      keys: valuesOf(order, row),
    }));
  return distinct ? distinctBy(results, ({ record }) => record) : results;
}

function nearestOf(pairs, { name, args: [, value] }) {
  const sign = name.startsWith("<") ? 1 : -1;
  return pairs.toSorted((a, b) => sign * (run(value, a) - run(value, b))).slice(0, 1);
}

function join({ how, left, right, on, nearest }, outer) {
  const keepsRight = how === "right" || how === "full";
  const alone = keepsRight ? run(right, outer) : [];
  const matched = new Set();
  const rows = run(left, outer).flatMap((row) => {
    const pairs = run(right, row);
    const found = pairs.filter((pair) => passes(on, pair) && passes(nearest, pair));
    const matches = nearest ? nearestOf(found, nearest) : found;
    for (const [at, pair] of keepsRight ? pairs.entries() : []) if (matches.includes(pair)) matched.add(at);
    if (how === "semi" || how === "anti") return matches.length > 0 === (how === "semi") ? [row] : [];
    return matches.length === 0 && (how === "left" || how === "full") ? [padded(row, right)] : matches;
  });
  return [...rows, ...alone.filter((_, at) => !matched.has(at)).map((row) => padded(row, left))];
}

const padded = (row, from) => ({
  ...row,
  ...Object.fromEntries(aliasesOf(from).map((alias) => [alias, {}])),
});

function combine(set, outer) {
  const { operator, all } = set;
  const names = outputsOf(set).map(({ name }) => name);
  const tagged = [set.left, set.right].flatMap((query, side) =>
    run(query, outer).map((own) => ({
      side,
      record: Object.fromEntries(names.map((name) => [name, own[name] ?? null])),
    })),
  );
  return groupsOf(tagged, ({ record }) => record).flatMap((group) => {
    const [left, right] = [0, 1]
      .map((wanted) => group.filter(({ side }) => side === wanted).length)
      .map((count) => (all ? count : Math.min(count, 1)));
    const copies = { UNION: all ? left + right : 1, EXCEPT: left - right, INTERSECT: Math.min(left, right) };
    return Array(Math.max(copies[operator], 0)).fill(group[0].record);
  });
}

function totalOf({ name, distinct }, given) {
  const all = distinct ? [...new Set(given)] : given;
  if (name === "list") return all.length || null;
  const values = all.filter((value) => value !== null);
  if (name === "count") return values.length;
  return values.length > 0 ? values.reduce(TOTALS[name]) : null;
}

/** For each row, the `items` of its partition in a window, and where it is among them. */
function placesIn({ partition, sortKeys, args, filter }, rows) {
  const places = new Map();
  for (const members of groupsOf(rows, (row) => valuesOf(partition, row))) {
    const given = members.map((row) => ({
      row,
      keys: valuesOf(sortKeys, row),
      args: valuesOf(args, row),
      passes: passes(filter, row),
    }));
    const items = groupsOf(sorted(given, sortKeys), ({ keys }) => keys).flatMap((peers, group) =>
      peers.map((item) => ({ ...item, group })),
    );
    for (const [at, { row }] of items.entries()) places.set(row, { items, at });
  }
  return places;
}

const MEANINGS = {
  column: ({ alias, name }, row) => row[alias][name] ?? null,
  literal: ({ value }) => value,
  call: ({ name, args }, row) => CALLS[name](...valuesOf(args, row)),
  grouping: ({ args }, row) => args.reduce((bits, key) => 2 * bits + Number(isLeftOut(key, row)), 0),
  key: ({ value }, row) => run(value, row),
  aggregate(node, row) {
    const { owner, args, filter, order } = node;
    const items = row[owner]
      .filter((own) => passes(filter, own))
      .map((own) => ({ keys: valuesOf([...order, ...args], own) }));
    const given = sorted(items, [...order, node]).map(({ keys }) => keys.at(-1));
    return totalOf(node, given);
  },
  window(node, row) {
    const { rows, partitions } = row[`${node.select} windows`];
    if (!partitions.has(node)) partitions.set(node, placesIn(node, rows));
    const { items, at } = partitions.get(node).get(row);
    const bounds = [node.from, node.to].map(
      (bound) => bound && { ...bound, offset: bound.offset && run(bound.offset, row) },
    );
    return windowValue(node, items, at, bounds, (values) => totalOf(node, values));
  },
  scalar({ query }, row) {
    const records = run(query, row);
    if (records.length > 1) throw new RangeError("A subquery has more than one row.");
    return records.length > 0 ? Object.values(records[0])[0] : null;
  },
  exists: ({ query }, row) => run(query, row).length > 0,
  quantified({ word, comparison = "=", args, query }, row) {
    const values = valuesOf(args, row);
    const answers = run(query, row).map((record) =>
      allOf(Object.values(record).map((value, at) => CALLS[comparison](values[at], value))),
    );
    if (word === "ALL") return allOf(answers);
    return word === "NOT IN" ? not(anyOf(answers)) : anyOf(answers);
  },

  table: ({ name, alias }, row) => aliased(alias, row[name], row),
  range({ name, start, end, alias }, row) {
    const stop = run(end, row);
    const length = stop === null ? 0 : stop - start + Number(name === "generate_series");
    return aliased(
      alias,
      Array.from({ length }, (_, at) => ({ i: start + at })),
      row,
    );
  },
  derived: ({ query, alias }, row) => aliased(alias, run(query, row), row),
  join,

  select: (select, row) => selected(select, row).map(({ record }) => record),
  set: combine,
  with: ({ name, definition, body }, row) => run(body, { ...row, [name]: run(definition, row) }),
  ordered(node, row) {
    const { body, count = Infinity, offset } = node;
    const results =
      body.op === "select" ? selected(body, row) : run(body, row).map((record) => ({ record, keys: [] }));
    const items = results.map(({ record, keys }) => ({ record, keys: [...keys, ...Object.values(record)] }));
    const directions = [...(body.order ?? []), ...outputsOf(body).map(() => node)];
    const records = sorted(items, directions).map(({ record }) => record);
    const kept = isDistinctOn(node) ? distinctBy(records, (record) => Object.values(record)[0]) : records;
    return kept.slice(offset, offset + count);
  },
};

const isLeftOut = (node, { nulls }) => nulls?.length > 0 && node.type && nulls.includes(textOf(node));

function run(node, row) {
  return isLeftOut(node, row) ? null : MEANINGS[node.op](node, row);
}

/** `tables` has the rows of each, by name. */
export const rowsByNestedLoops = (query, tables) => run(query, tables).map(Object.values);
