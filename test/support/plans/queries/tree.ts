/*
 * A query is a tree of nodes `{ op, ...details }`, which both engines get as the same text.
 *
 *   a query       select, set, with, or ordered
 *   in FROM       table, range, derived, or join
 *   an expression column, literal, call, aggregate, grouping, window, scalar, exists, or quantified; each with a `type`
 *
 * A type is "number", "text" or "bool". Numbers are small halves, so that every numeric type holds them exactly and
 * nothing fails. No two tables of a query have one alias, and the sides of a set operation have the same names.
 */

/** These aggregates are sorted by their own keys, and then by their argument. Of a list, only the length is used. */
export const SEE_ORDER = ["string_agg", "any_value", "list"];

export const childrenOf = (node) =>
  Object.values(node)
    .flat()
    .filter((part) => part?.op);

export const nodesIn = (node) => [node, ...childrenOf(node).flatMap(nodesIn)];

export const column = (alias, { name, type }) => ({ op: "column", type, alias, name });
export const literal = (type, value) => ({ op: "literal", type, value });
export const call = (name, type, ...args) => ({ op: "call", type, name, args });
export const output = (name, value) => ({ op: "output", name, value });

/** The names and types of a query's result. */
export function outputsOf(query) {
  if (query.op === "select") return query.outputs.map(({ name, value }) => ({ name, type: value.type }));
  if (query.op !== "set") return outputsOf(query.body);
  const all = [query.left, query.right].flatMap(outputsOf);
  return all.filter(({ name }, at) => all.findIndex((other) => other.name === name) === at);
}

/** Whether an ORDER BY keeps only one row for each value of the first column. */
export const isDistinctOn = ({ keepsFirsts, body }) => keepsFirsts && body.op === "select" && !body.distinct;

export const isOrdered = (query) => query.op === "ordered" || (query.op === "with" && isOrdered(query.body));

/** The aliases of the tables in a FROM. */
export const aliasesOf = (from) =>
  from?.op === "join" ? [from.left, from.right].flatMap(aliasesOf) : from ? [from.alias] : [];

export const isGrouped = (select) => select.isTotal || select.keys.length > 0;

/** SQL gives an aggregate to the innermost query whose columns it reads, which must be the one that it was drawn for. */
export function belongsTo(aggregate, aliases) {
  const readsOwn = (node) =>
    node.op === "column" ? aliases.includes(node.alias) : node.op === "call" && node.args.some(readsOwn);
  const [first] = [...aggregate.args, ...(aggregate.filter ? [aggregate.filter] : [])];
  return first === undefined || readsOwn(first);
}
