// The logical plan: plain immutable data, which the builder and SQL both make. Sources and the caller's functions are
// held beside it, by index.
//
// A column is one object with an id. A relation has every column of its inputs and any that it adds, but for an
// aggregate, a union and the right of a join that only tests it. So there is no projection: names belong to the front
// ends, and a column is carried as far as something reads it.
//
// A shared subplan runs once, before its readers, into a buffer that spills. Every WITH query starts as one.

import type { AggregateFunction } from "../../functions/aggregate/composition.ts";
import {
  type Column,
  type Constant,
  type Expression,
  newColumn,
  type Value,
} from "../../functions/expression.ts";
import { type Lookup, ROW_NUMBER } from "../../functions/lookups.ts";
import type { WindowFunctionId } from "../../functions/windows.ts";

export interface Scan {
  readonly kind: "scan";
  /** Its index among the sources that are held beside the plan. */
  readonly source: number;
  /** The index of the first of those that is known to have the same rows. */
  readonly table: number;
  /** Each has the name that it has in the source. */
  readonly columns: readonly Column[];
  readonly rowLimit: number;
}

export interface Values {
  readonly kind: "values";
  readonly rows: number;
  readonly columns: ReadonlyMap<Column, readonly Value[]>;
}

/** The rows of one of the plan's shared subplans. */
export interface Reference {
  readonly kind: "reference";
  readonly subplan: number;
  /** For each of its columns, the key of that among the subplan's outputs, or `ROW_NUMBER`. */
  readonly columns: ReadonlyMap<Column, number>;
}

interface Unary {
  readonly input: Relation;
}

export interface Compute extends Unary {
  readonly kind: "compute";
  readonly computed: ReadonlyMap<Column, Expression>;
}

export interface Filter extends Unary {
  readonly kind: "filter";
  /** Each sees only the rows that passed those before it. */
  readonly conditions: readonly Expression[];
}

/** A call of the caller's function for each row. */
interface Call extends Unary {
  readonly kind: "call";
  readonly function: number;
  readonly values: readonly Column[];
  /** A row for which this is not true gives null, without a call. */
  readonly condition: Column | undefined;
  readonly result: Column;
}

/** Each row `count` times. `ordinal` counts its copies from 0. */
export interface Repeat extends Unary {
  readonly kind: "repeat";
  readonly count: Column;
  readonly ordinal: Column;
  /** Each of these takes the items of a column of lists in turn, and then nulls. */
  readonly items?: ReadonlyMap<Column, Column> | undefined;
}

/** Each row once for each of the `names`, in order. */
export interface Unpivot extends Unary {
  readonly kind: "unpivot";
  readonly names: readonly string[];
  /** Takes them in turn. */
  readonly name: Column;
  /** For each column that it adds, the one whose value that takes beside each name. */
  readonly values: ReadonlyMap<Column, readonly Column[]>;
}

export interface Ordinal extends Column {
  /** It only orders rows or tells them apart, so its numbers may have gaps. */
  readonly onlyOrders?: boolean;
}

/** `ordinal` counts the rows from 0. */
interface Numbering extends Unary {
  readonly kind: "number";
  readonly ordinal: Ordinal;
}

export interface Limit extends Unary {
  readonly kind: "limit";
  readonly count: number;
  readonly offset: number;
}

export interface OrderKey {
  readonly column: Column;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** Rows that tie keep their order. */
interface Sort extends Unary {
  readonly kind: "sort";
  readonly order: readonly OrderKey[];
  /** How many rows it keeps; `Infinity` for all. */
  readonly count: number;
}

/** The first rows of each group. */
export interface Head extends Unary {
  readonly kind: "head";
  readonly keys: readonly Column[];
  readonly order: readonly OrderKey[];
  readonly count: number;
}

export interface AggregateCall {
  readonly result: Column;
  readonly function: AggregateFunction;
  /** Unset for a count of rows. */
  readonly argument?: Column | undefined;
  /** A constant that it takes, such as a quantile's fraction. */
  readonly parameter?: number | string | undefined;
  /** It takes each of a group's values once. */
  readonly distinct?: boolean;
  /** It sees the rows in this order, and only those for which `filter` is true. */
  readonly order?: readonly OrderKey[] | undefined;
  readonly filter?: Column | undefined;
}

/** Its columns are the keys and the results. With no keys it has one row, even of no input. */
export interface Aggregate extends Unary {
  readonly kind: "aggregate";
  readonly keys: readonly Column[];
  readonly calls: readonly AggregateCall[];
  /** It may throw `TooManyGroups` as soon as it has seen more. */
  readonly mostGroups?: number;
}

/** An aggregate by each of several sets of keys. Its columns are the results of its keys and calls, and `ordinal`. */
export interface GroupingSets extends Unary {
  readonly kind: "grouping sets";
  /** A key's result is null in the rows of a set that leaves it out. */
  readonly keys: readonly { readonly column: Column; readonly result: Column }[];
  /** Each has places among the keys. One with none has a row even of no input. */
  readonly sets: readonly ReadonlySet<number>[];
  /** The place of the row's set. */
  readonly ordinal: Column;
  readonly calls: readonly AggregateCall[];
}

/** One end of a frame. */
export interface FrameBound {
  readonly kind: "preceding" | "current row" | "following";
  /**
   * Unset for an unbounded end and for the current row. For rows and groups it is how many, as an int64. For a range
   * it is the value that the order's key has there, and both have the type of `key`. See windows.ts.
   */
  readonly offset?: Expression | undefined;
  readonly key?: Expression | undefined;
  /** How far that value is from the row's, if this is the same for all rows: a number, or a count of each unit of time. */
  readonly distance?: Constant | ReadonlyMap<string, Constant> | undefined;
}

export interface Frame {
  readonly unit: "rows" | "range" | "groups";
  readonly from: FrameBound;
  readonly to: FrameBound;
  readonly exclude?: "current row" | "group" | "ties" | undefined;
}

export interface WindowFunctionCall {
  readonly result: Column;
  readonly function: WindowFunctionId;
  /** As its `bind` gave them, each a column or a constant. */
  readonly inputs: readonly Expression[];
  readonly ignoresNulls: boolean;
}

export interface WindowCall {
  readonly call: AggregateCall | WindowFunctionCall;
  readonly partition: readonly Column[];
  readonly order: readonly OrderKey[];
  readonly frame: Frame;
  /** Peers come in the order of this column. */
  readonly tieBreaker?: Column | undefined;
}

/** Adds the result of each call. Its rows come in no particular order. */
export interface Window extends Unary {
  readonly kind: "window";
  readonly calls: readonly WindowCall[];
}

/** Adds to each row what it looks up in a shared subplan. The optimizer makes it of windows and of some joins. */
export interface LookUp extends Unary {
  readonly kind: "lookup";
  readonly table: Reference;
  readonly lookups: readonly Lookup[];
  /** What it stands for, in plans and errors. */
  readonly name: string;
  readonly detail: string;
}

/** A relation, and which of its columns are a union's. */
export interface Branch {
  readonly relation: Relation;
  readonly columns: readonly Column[];
}

export interface Union {
  readonly kind: "union";
  readonly columns: readonly Column[];
  readonly branches: readonly Branch[];
}

export type Side = "left" | "right";

/** Says that a column of a join's left is less or greater than one of its right. */
export interface Inequality extends Readonly<Record<Side, Column>> {
  readonly operator: "lt" | "le" | "gt" | "ge";
}

/** The rows of a shared subplan that a row can match, by their numbers. `end` is past the last. */
export interface JoinRange {
  readonly start: Column;
  readonly end: Column;
  /** They must meet this too. Both columns have one type. */
  readonly bound: Inequality | undefined;
  /** Only the last match counts. */
  readonly onlyLast: boolean;
}

export interface Join {
  readonly kind: "join";
  /** "semi", "anti" and "mark" only test the right. A mark join keeps each row of the left, and adds `mark`. */
  readonly how: "inner" | "left" | "right" | "full" | "semi" | "anti" | "mark";
  readonly left: Relation;
  readonly right: Relation;
  /** What a pair must meet to match. They may be tried on any rows of the sides, in this order where they meet. */
  readonly conditions: readonly Expression[];
  /** Columns that must be equal too. The optimizer's last rules make them of conditions. */
  readonly keys: readonly Readonly<Record<Side, Column>>[];
  /** Whether the row has a match. */
  readonly mark?: Column | undefined;
  /** The comparison of `IN` or `ANY`. The mark is then whether it is true of a match, and else null if it is of one. */
  readonly comparison?: Expression | undefined;
  /** The right reads columns of the left, and so is another relation for each of its rows. */
  readonly isDependent?: boolean;
  /** Its rows were written as a table. A later join's condition that may fail sees no row that this one drops. */
  readonly isTable?: boolean;
  /**
   * Of the pairs that meet this and the conditions, each row of the left keeps the nearest, and of those that tie the
   * right's last. So a filter on the result cannot be put on the right, nor among the conditions.
   */
  readonly asOf?: Inequality | undefined;
  /** The optimizer's last rules make it of inequalities. The right is then a reference, and its rows never come out alone. */
  readonly range?: JoinRange;
}

export type Relation =
  | Scan
  | Values
  | Reference
  | Compute
  | Filter
  | Call
  | Repeat
  | Unpivot
  | Numbering
  | Limit
  | Sort
  | Head
  | Aggregate
  | GroupingSets
  | Window
  | LookUp
  | Union
  | Join;

export interface Subplan {
  readonly name: string;
  readonly relation: Relation;
  readonly outputs: ReadonlyMap<number, Column>;
}

export interface LogicalPlan {
  /** The keys of its outputs count from 0. */
  readonly main: Subplan;
  /** Each runs once, however many references there are to it. */
  readonly shared: ReadonlyMap<number, Subplan>;
}

/** What a SELECT without FROM reads. */
export const ONE_ROW: Relation = { kind: "values", rows: 1, columns: new Map() };

export function filter(input: Relation, conditions: readonly Expression[]): Relation {
  return conditions.length === 0 ? input : { kind: "filter", input, conditions };
}

export function compute(input: Relation, computed: Compute["computed"]): Relation {
  return computed.size === 0 ? input : { kind: "compute", input, computed };
}

export function limit(input: Relation, count: number, offset = 0): Relation {
  return count === Infinity && offset === 0 ? input : { kind: "limit", input, count, offset };
}

export function sort(input: Relation, order: readonly OrderKey[]): Relation {
  return order.length === 0 ? input : { kind: "sort", input, order, count: Infinity };
}

export function ascending(column: Column): OrderKey {
  return { column, descending: false, nullsFirst: false };
}

export function aggregate(
  input: Relation,
  keys: readonly Column[],
  calls: readonly AggregateCall[] = [],
): Aggregate {
  return { kind: "aggregate", input, keys: [...new Set(keys)], calls };
}

export function join(
  how: Join["how"],
  left: Relation,
  right: Relation,
  conditions: readonly Expression[] = [],
): Join {
  return { kind: "join", how, left, right, conditions, keys: [] };
}

/** The relation with its last join marked as a table. */
export function asTable(relation: Relation): Relation {
  if (relation.kind === "join") return { ...relation, isTable: true };
  const isRowWise = relation.kind === "compute" || relation.kind === "filter";
  return isRowWise ? { ...relation, input: asTable(relation.input) } : relation;
}

export function onlyTestsRight({ how }: Pick<Join, "how">): boolean {
  return how === "semi" || how === "anti" || how === "mark";
}

const SIGNS = { lt: "<", le: "<=", gt: ">", ge: ">=" };

/** Whether a row's matches are the right's greater values. */
export function looksUpwards({ operator }: Pick<Inequality, "operator">): boolean {
  return operator === "lt" || operator === "le";
}

export function isStrict({ operator }: Inequality): boolean {
  return operator === "lt" || operator === "gt";
}

export function describeInequality({ operator, left, right }: Inequality): string {
  return `${left.name} ${SIGNS[operator]} ${right.name}`;
}

/** A column decides nothing the second time that it is a key. */
export function withoutRepeatedKeys(order: readonly OrderKey[]): OrderKey[] {
  const seen = new Set<Column>();
  return order.filter(({ column }) => !seen.has(column) && seen.add(column));
}

export function isSameKey(a: OrderKey, b: OrderKey | undefined): boolean {
  return a.column === b?.column && a.descending === b.descending && a.nullsFirst === b.nullsFirst;
}

let subplanCount = 0;

/** A relation that is read in several places, and runs once. */
export class SharedRelation {
  readonly #id = subplanCount++;
  readonly #columns: readonly Column[];

  /** Adds it to a plan's shared subplans. */
  constructor(shared: Map<number, Subplan>, name: string, relation: Relation, columns: Iterable<Column>) {
    this.#columns = [...columns];
    shared.set(this.#id, {
      name,
      relation,
      outputs: new Map(this.#columns.map((column) => [column.id, column])),
    });
  }

  /** Has the relation's own columns, and so can take its place. There can be only one such. */
  inPlace(): Reference {
    return this.#reference(this.#columns, (column) => column);
  }

  /** The same, with a column that numbers its rows. */
  numbered(position: Column): Reference {
    const reference = this.inPlace();
    return { ...reference, columns: new Map([...reference.columns, [position, ROW_NUMBER]]) };
  }

  /** Has a copy of each of these columns. */
  copy(columns: Iterable<Column> = this.#columns): {
    relation: Reference;
    copyOf: (column: Column) => Column;
  } {
    const copies = new Map([...columns].map((column) => [column, newColumn(column.name, column.type)]));
    const copyOf = (column: Column): Column => copies.get(column) ?? column;
    return { relation: this.#reference([...copies.keys()], copyOf), copyOf };
  }

  #reference(columns: readonly Column[], ownOf: (column: Column) => Column): Reference {
    return {
      kind: "reference",
      subplan: this.#id,
      columns: new Map(columns.map((column) => [ownOf(column), column.id])),
    };
  }
}
