import type { DataType, Member } from "../../columns/types.ts";
import type { AggregateFunction } from "../../functions/aggregates.ts";
import type { FunctionName } from "../../functions/registry.ts";
import type { Literal } from "../../functions/types/constants.ts";
import type { ValueOrder } from "../../operators/aggregate/functions.ts";
import type { SourceOpener } from "../../operators/scan/source.ts";
import type { Estimate } from "./estimate.ts";

export type { Literal };

export interface Placed {
  /** Puts a mistake into SQL's words, and shows where this was written. */
  readonly place?: (problem: string) => string;
}

/** An expression as it was written, by the names of columns. */
export type ExpressionNode =
  | { readonly kind: "column"; readonly name: string }
  | { readonly kind: "literal"; readonly value: Literal }
  | (Placed & {
      readonly kind: "call";
      readonly name: FunctionName;
      readonly inputs: readonly ExpressionNode[];
    })
  | (Placed & {
      readonly kind: "cast";
      readonly input: ExpressionNode;
      readonly type: DataType;
      readonly orNull?: boolean;
    })
  | {
      readonly kind: "map";
      readonly input: ExpressionNode;
      readonly function: (value: unknown) => unknown;
      readonly type: DataType;
    };

export interface NamedExpression {
  readonly name: string;
  readonly expression: ExpressionNode;
}

export interface OrderNode {
  readonly expression: ExpressionNode;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface AggregateNode extends Placed {
  readonly function: AggregateFunction;
  /** Unset for a count of rows. */
  readonly argument: ExpressionNode | undefined;
  /** A quantile's fraction, or the separator of `stringAgg`. */
  readonly parameter?: number | string;
  /** Takes each of a group's values once. */
  readonly distinct?: boolean;
  /** The order of those values. */
  readonly valueOrder?: ValueOrder | undefined;
}

export interface JoinNode {
  readonly kind: "join";
  readonly left: PlanNode;
  readonly right: PlanNode;
  readonly how: "inner" | "left" | "right" | "full" | "semi" | "anti";
  /** Pairs that must be equal. With none, every row matches every other. */
  readonly keys: readonly (Placed & { readonly left: ExpressionNode; readonly right: ExpressionNode })[];
  /** Keys that have one name on both sides, and come out once. */
  readonly on: readonly string[];
  /** What a pair must also satisfy to match. It names columns as an inner join's result would. */
  readonly condition?: ExpressionNode;
  /** For a column of the right whose name the left has too. */
  readonly suffix: string;
}

interface Step {
  readonly input: PlanNode;
  /** Its columns came of a `*`, so one that its input shows only later would be among them. */
  readonly passesOnColumns?: boolean;
}

/** What a compiler may ask about the parts of the plan that it is making. */
export interface Inspector {
  columnsOf(node: PlanNode): Promise<readonly Member[]>;
  /** Whether it reads a source that can be read only once. */
  isOneShot(node: PlanNode): Promise<boolean>;
  estimate(node: PlanNode): Promise<Estimate>;
  /** Returns only if the nodes can have no columns but those that they seem to have. */
  confirmColumns(nodes: readonly PlanNode[]): Promise<void>;
}

/** A plan that can be made only once its sources are open. */
export interface DeferredNode {
  readonly kind: "deferred";
  readonly label: string;
  /** The caller's queries that it would read, known even if it cannot be expanded. Never rejects. */
  inputs(): Promise<readonly PlanNode[]>;
  expand(inspector: Inspector): Promise<PlanNode>;
}

/** What a query asks for, by the names of columns. Immutable, so queries share their common part. */
export type PlanNode =
  | { readonly kind: "read"; readonly source: SourceOpener }
  | (Step & { readonly kind: "select" | "withColumns"; readonly columns: readonly NamedExpression[] })
  | (Step & { readonly kind: "drop"; readonly names: readonly string[] })
  | (Step & { readonly kind: "rename"; readonly names: ReadonlyMap<string, string> })
  | (Step & { readonly kind: "filter"; readonly condition: ExpressionNode })
  | (Step & { readonly kind: "limit"; readonly count: number; readonly offset: number })
  | (Step & {
      readonly kind: "sort";
      readonly keys: readonly OrderNode[];
      /** What errors name, where the caller asked for something other than a sort. */
      readonly verb?: string;
    })
  | (Step & { readonly kind: "distinct" })
  | (Step & {
      readonly kind: "aggregate";
      readonly keys: readonly NamedExpression[];
      readonly aggregates: readonly (AggregateNode & { readonly name: string })[];
    })
  | (Step & { readonly kind: "head"; readonly keys: readonly ExpressionNode[]; readonly count: number })
  | (Placed & { readonly kind: "unionAll"; readonly left: PlanNode; readonly right: PlanNode })
  | JoinNode
  | DeferredNode;

export function columnNode(name: string): ExpressionNode {
  return { kind: "column", name };
}

/** None for a deferred node, which must be asked. */
export function inputsOf(node: PlanNode): readonly PlanNode[] {
  if ("input" in node) return [node.input];
  return "left" in node ? [node.left, node.right] : [];
}

const MOST_VERBS_NAMED = 4;
const UNNAMED_VERBS: ReadonlySet<PlanNode["kind"]> = new Set(["select", "withColumns", "drop", "rename"]);

/** Names a query in errors, as in "sort of lineitem.parquet". */
export function describeQuery(root: PlanNode): string {
  const verbs: string[] = [];
  let node = root;
  for (; node.kind !== "read" && node.kind !== "deferred"; node = "input" in node ? node.input : node.left) {
    if (!UNNAMED_VERBS.has(node.kind) && verbs.length < MOST_VERBS_NAMED) verbs.push(node.kind);
  }
  return [...verbs, node.kind === "read" ? node.source.label : node.label].join(" of ");
}

/** Whether a limit may spare it most of its input. */
export function mayBePeek(root: PlanNode): boolean {
  let hasLimit = false;
  for (let node = root; "input" in node; node = node.input) {
    if (["sort", "aggregate", "distinct", "head"].includes(node.kind)) return false;
    hasLimit ||= node.kind === "limit";
  }
  return hasLimit;
}
