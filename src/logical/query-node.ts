import type { SourceOpener } from "../../operators/scan/source.ts";
import type { PlanContext } from "./context.ts";
import type { Table } from "./table.ts";

/**
 * A query before its sources are open, and so before it has columns or types: its inputs, and how to make its part of
 * the logical plan from theirs. Immutable, so queries share their common part.
 */
export interface QueryNode {
  /** The verb, or what a source is called. */
  readonly label: string;
  readonly inputs: readonly QueryNode[];
  readonly source?: SourceOpener;
  /** Of SQL: the caller's queries that it would read, known even if it cannot be bound. Never rejects. */
  namedTables?(): Promise<readonly QueryNode[]>;
  /** The tables are its own to change. */
  bind(context: PlanContext, inputs: readonly Table[]): Table | Promise<Table>;
}

export function sourceNode(source: SourceOpener): QueryNode {
  return { label: source.label, inputs: [], source, bind: (context) => context.scan(source) };
}

const MOST_VERBS_NAMED = 4;
const UNNAMED_VERBS = ["select", "withColumns", "drop", "rename"];

/** Names a query in errors, as in "sort of lineitem.parquet". */
export function describeQuery(root: QueryNode): string {
  const verbs: string[] = [];
  let node = root;
  for (; node.inputs.length > 0; node = node.inputs[0])
    if (!UNNAMED_VERBS.includes(node.label) && verbs.length < MOST_VERBS_NAMED) verbs.push(node.label);
  return [...verbs, node.label].join(" of ");
}

/** Whether a limit may spare it most of its input. */
export function mayBePeek(root: QueryNode): boolean {
  let hasLimit = false;
  for (let node = root; node.inputs.length === 1; node = node.inputs[0]) {
    if (["sort", "aggregate", "distinct", "head", "pivot"].includes(node.label)) return false;
    hasLimit ||= node.label === "limit";
  }
  return hasLimit;
}
