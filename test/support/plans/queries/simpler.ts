import { aliasesOf, belongsTo, childrenOf, isGrouped, literal, nodesIn, outputsOf } from "./tree.ts";

const OPTIONAL = [
  "where",
  "having",
  "sets",
  "qualify",
  "exclude",
  "ignoresNulls",
  "filter",
  "distinct",
  "keepsFirsts",
  "byName",
  "offset",
  "descending",
  "nullsFirst",
];
const QUERIES = ["select", "set", "with", "ordered"];
const CONSTANTS = { number: [1], text: ["a"], bool: [true, false] };

function withoutOutput(query, name) {
  if (query.op === "select") return { ...query, outputs: query.outputs.filter((own) => own.name !== name) };
  if (query.op !== "set") return { ...query, body: withoutOutput(query.body, name) };
  return { ...query, left: withoutOutput(query.left, name), right: withoutOutput(query.right, name) };
}

/** What could stand in a node's place. Much of it makes no valid query. */
function* replacementsOf(node) {
  const { op, type } = node;
  if (op === "set" || op === "join") yield* [node.left, node.right];
  if (node.body) yield node.body;
  if (QUERIES.includes(op)) for (const { name } of outputsOf(node)) yield withoutOutput(node, name);
  if (type && op !== "literal") {
    if (op !== "column") yield* CONSTANTS[type].map((value) => literal(type, value));
    yield* nodesIn(node).filter((part) => part !== node && part.type === type && part.op !== "literal");
  }
  for (const detail of OPTIONAL)
    if (node[detail]) yield { ...node, [detail]: detail === "offset" ? 0 : undefined };
  if (node.order?.length > 0) yield { ...node, order: node.order.slice(1) };
  if (node.keys?.length > 0 && !node.sets)
    yield* node.keys.map((_, at) => ({ ...node, keys: node.keys.toSpliced(at, 1) }));
  if (node.keys?.length === 1 && !node.sets) yield { ...node, keys: [], isTotal: true };
  if (node.partition?.length > 0) yield { ...node, partition: node.partition.slice(1) };
  if (node.isTotal) yield { ...node, isTotal: false };
  if (op === "join" && node.on && node.how !== "inner") yield { ...node, how: "inner" };
}

function* simplerNodes(node) {
  yield* replacementsOf(node);
  for (const [detail, part] of Object.entries(node)) {
    if (part?.op) for (const other of simplerNodes(part)) yield { ...node, [detail]: other };
    for (const [at, item] of Array.isArray(part) ? part.entries() : [])
      if (item.op) for (const other of simplerNodes(item)) yield { ...node, [detail]: part.with(at, other) };
  }
}

/** Whether it has the one meaning for all. Names that it lacks are left for the engines to find. */
function isSound(query) {
  const nodes = nodesIn(query);
  const selects = new Map(nodes.filter(({ op }) => op === "select").map((select) => [select.id, select]));
  return nodes.every((node) => {
    if (node.op === "select") return node.outputs.length > 0 && (!node.having || isGrouped(node));
    if (node.op === "ordered" || node.op === "with")
      return node.body.op !== node.op && node.body.op !== "with";
    if (node.op === "set" && !node.byName)
      return new Set(childrenOf(node).map((side) => JSON.stringify(outputsOf(side)))).size === 1;
    const owner = selects.get(node.owner);
    return node.op !== "aggregate" || (owner && isGrouped(owner) && belongsTo(node, aliasesOf(owner.from)));
  });
}

/** The query's own subqueries first, and then the query with one part simpler. */
export function* simplerQueries(query) {
  const parts = nodesIn(query).filter((node) => node !== query && QUERIES.includes(node.op));
  for (const candidates of [parts, simplerNodes(query)])
    for (const other of candidates) if (isSound(other)) yield other;
}
