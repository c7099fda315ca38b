// The parser's tree wraps each node in an object whose one key is its kind, and leaves out what is 0 or false.
import type { Node } from "libpg-query";
import { preorder } from "../../plan/recursion.ts";
import type { SqlText } from "./sql-text.ts";

function kindOf(node: Node): string {
  return Object.keys(node)[0];
}

function firstPlaceIn(root: unknown): number {
  const partsOf = (part: unknown): unknown[] =>
    typeof part === "object" && part !== null ? Object.values(part) : [];
  return preorder(root, partsOf).reduce((first: number, part) => {
    const { location = -1 } = (part ?? {}) as { location?: number };
    return location >= 0 ? Math.min(first, location) : first;
  }, Infinity);
}

/** Where a part of the tree begins, as nearly as the parser tells. */
export function placeOf(part: unknown): number {
  const place = firstPlaceIn(part);
  return place === Infinity ? 0 : place;
}

export function namesIn(nodes: readonly Node[] = []): string[] {
  return nodes.flatMap((node) => ("String" in node ? (node.String.sval ?? "") : []));
}

export function itemsOf(node: Node | undefined): Node[] {
  return node && "List" in node ? (node.List.items ?? []) : [];
}

/** What users call the kinds of nodes, and the parts of nodes, that have no meaning here. */
const FEATURES: Readonly<Record<string, string>> = {
  A_ArrayExpr: "A list literal",
  agg_distinct: "DISTINCT",
  agg_filter: "FILTER",
  agg_order: "ORDER BY in this call",
  agg_within_group: "WITHIN GROUP",
  catalogname: "A table in a catalog",
  CollateClause: "COLLATE",
  coldeflist: "A list of column types",
  func_variadic: "VARIADIC",
  groupDistinct: "GROUP BY DISTINCT",
  GroupingFunc: "GROUPING()",
  GroupingSet: "GROUPING SETS, ROLLUP or CUBE",
  intoClause: "SELECT INTO",
  join_using_alias: "An alias of USING",
  lateral: "LATERAL",
  lockingClause: "FOR UPDATE or FOR SHARE",
  NamedArgExpr: "A named argument",
  ordinality: "WITH ORDINALITY",
  over: "A window function",
  RangeTableSample: "TABLESAMPLE",
  RowExpr: "A row of several values",
  recursive: "WITH RECURSIVE",
  schemaname: "A table in a schema",
  useOp: "ORDER BY … USING",
  windowClause: "WINDOW",
};

export function unsupportedNode(sql: SqlText, node: Node): Error {
  const place = placeOf(node);
  return sql.unsupported(place, FEATURES[kindOf(node)] ?? sql.tokenAt(place).text.toUpperCase());
}

/** Refuses a node with any part but those that its compiler reads. This is why no clause can be ignored. */
export function expectOnly<Part extends object>(
  sql: SqlText,
  node: Part,
  read: readonly (keyof Part & string)[],
): void {
  for (const [key, value] of Object.entries(node)) {
    if (key === "location" || (read as readonly string[]).includes(key)) continue;
    const own = firstPlaceIn(value);
    const word = FEATURES[key]
      ?.split(" ")
      .at(key === "lockingClause" ? 0 : -1)
      ?.toLowerCase();
    const keyword = own === Infinity ? sql.tokens.find((token) => token.word === word) : undefined;
    throw sql.unsupported(
      keyword?.start ?? (own === Infinity ? placeOf(node) : own),
      FEATURES[key] ?? `This clause (${key})`,
    );
  }
}
