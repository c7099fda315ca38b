import type { Member } from "../../columns/types.ts";
import type { AggregateFunction } from "../../functions/aggregates.ts";
import { type Expression, type Mapping, referenceTo } from "../../functions/expression.ts";
import type { ValueOrder } from "../../operators/aggregate/functions.ts";
import type { JoinNode } from "./nodes.ts";
import type { OpenSource } from "./open-sources.ts";
import { each, type Recursion, recurse } from "./recursion.ts";

// A plan once it is bound. A column is one `Member` object from the relation that makes it to the last
// that passes it on. Only projections, filters and a join's conditions hold expressions.

/** The nulls of a side of a union that lacks a column, which reading that side may yet show it to have. */
export interface StandIn extends Member {
  readonly isStandIn?: boolean;
}

export interface ScanRelation {
  readonly kind: "scan";
  /** Each has the name that it has in the source. */
  readonly columns: readonly Member[];
  readonly source: OpenSource;
  readonly rowLimit: number;
}

interface Step {
  readonly columns: readonly Member[];
  readonly input: Relation;
}

export interface Projection extends Step {
  readonly kind: "project";
  /** The other columns are the input's own. */
  readonly computed: ReadonlyMap<Member, Expression>;
}

export interface Filter extends Step {
  readonly kind: "filter";
  /** Each sees only the rows that passed those before it. */
  readonly conditions: readonly Expression[];
}

/** A call of the caller's function for each row. Its columns are the result and some of the input's. */
interface FunctionCall extends Step {
  readonly kind: "call";
  readonly function: Mapping["function"];
  readonly argument: Member;
  readonly result: Member;
}

export interface Limit extends Step {
  readonly kind: "limit";
  readonly count: number;
  readonly offset: number;
}

export interface OrderKey {
  readonly column: Member;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface Sort extends Step {
  readonly kind: "sort";
  readonly order: readonly OrderKey[];
  /** How many rows it keeps; `Infinity` for all. */
  readonly count: number;
}

export interface Head extends Step {
  readonly kind: "head";
  readonly keys: readonly Member[];
  /** Rows that tie in this keep the input's order. */
  readonly order: readonly OrderKey[];
  readonly count: number;
}

export interface BoundAggregate {
  readonly result: Member;
  readonly function: AggregateFunction;
  readonly argument: Member | undefined;
  readonly parameter?: number | string;
  readonly distinct?: boolean;
  readonly valueOrder?: ValueOrder | undefined;
}

/** Its columns are the keys and then the results. */
interface Aggregation extends Step {
  readonly kind: "aggregate";
  readonly keys: readonly Member[];
  readonly aggregates: readonly BoundAggregate[];
}

/** The columns of each input have the union's types, in its order. */
interface Union {
  readonly kind: "union";
  readonly columns: readonly Member[];
  readonly inputs: readonly Relation[];
}

export type Side = "left" | "right";

/** Its columns are some of those of its sides. */
export interface Join {
  readonly kind: "join";
  readonly columns: readonly Member[];
  readonly left: Relation;
  readonly right: Relation;
  readonly how: JoinNode["how"];
  readonly keys: readonly Readonly<Record<Side, Member>>[];
  readonly conditions: readonly Expression[];
}

export type Relation =
  ScanRelation | Projection | Filter | FunctionCall | Limit | Sort | Head | Aggregation | Union | Join;

export function childrenOf(relation: Relation): readonly Relation[] {
  if ("input" in relation) return [relation.input];
  if (relation.kind === "join") return [relation.left, relation.right];
  return relation.kind === "union" ? relation.inputs : [];
}

/** The new inputs must have the columns of the old. */
export function withChildren(relation: Relation, inputs: readonly Relation[]): Relation {
  if ("input" in relation) return { ...relation, input: inputs[0] };
  if (relation.kind === "join") return { ...relation, left: inputs[0], right: inputs[1] };
  return relation.kind === "union" ? { ...relation, inputs } : relation;
}

/** Rewrites every relation, inputs first. A replacement must have the same columns. */
export function rewriteUpwards(root: Relation, replace: (relation: Relation) => Relation): Relation {
  function* visit(relation: Relation): Recursion<Relation> {
    return replace(withChildren(relation, yield* each(childrenOf(relation), visit)));
  }
  return recurse(visit(root));
}

export function expressionOf({ computed }: Pick<Projection, "computed">, column: Member): Expression {
  return computed.get(column) ?? referenceTo(column);
}

/** Gives the input itself if that has just these columns. */
export function project(
  input: Relation,
  columns: readonly Member[],
  computed: Projection["computed"] = new Map(),
): Relation {
  const changesNothing =
    columns.length === input.columns.length &&
    columns.every((column, index) => column === input.columns[index]);
  return changesNothing ? input : { kind: "project", input, columns, computed };
}

export function filter(input: Relation, conditions: readonly Expression[]): Relation {
  return conditions.length === 0 ? input : { kind: "filter", input, columns: input.columns, conditions };
}

export function limit(input: Relation, count: number, offset = 0): Relation {
  return { kind: "limit", input, columns: input.columns, count, offset };
}
