import type { DataType } from "../../../columns/types.ts";
import type { FunctionName } from "../../../functions/registry.ts";
import type { AggregateNode, Literal, PlanNode } from "../../plan/nodes.ts";

/** A compiled query, and the names of its columns. */
export interface Table {
  readonly node: PlanNode;
  readonly names: readonly string[];
}

interface Placed {
  readonly place: number;
  readonly inputs: readonly Term[];
}

export interface Ordering {
  readonly term: Term;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface ColumnTerm extends Placed {
  readonly kind: "column";
  /** Its name in the plan, which is that of no other column in its SELECT. */
  readonly field: string;
}

export interface AggregateTerm extends Placed, Omit<AggregateNode, "argument" | "place"> {
  readonly kind: "aggregate";
  readonly order: readonly Ordering[];
}

export interface SubqueryTerm extends Placed {
  readonly kind: "subquery";
  /** For "in", the one input is the value that is looked for. */
  readonly test: "value" | "exists" | "in";
  readonly table: Table;
  /** Tells it from other subqueries. */
  readonly text: string;
  /** For "in": it can be read only once. */
  readonly isOneShot: boolean;
}

/** An expression whose names are resolved. Its aggregates and subqueries have yet to become steps of the plan. */
export type Term =
  | ColumnTerm
  | AggregateTerm
  | SubqueryTerm
  | (Placed & { readonly kind: "literal"; readonly value: Literal })
  | (Placed & { readonly kind: "call"; readonly name: FunctionName })
  | (Placed & { readonly kind: "cast"; readonly type: DataType; readonly orNull: boolean });

export function column(place: number, field: string): ColumnTerm {
  return { kind: "column", place, field, inputs: [] };
}

export function literal(place: number, value: Literal): Term {
  return { kind: "literal", place, value, inputs: [] };
}

export function call(place: number, name: FunctionName, inputs: readonly Term[]): Term {
  return { kind: "call", place, name, inputs };
}

export function cast(place: number, input: Term, type: DataType, orNull = false): Term {
  return { kind: "cast", place, type, orNull, inputs: [input] };
}

export function isCall(term: Term, name: FunctionName): boolean {
  return term.kind === "call" && term.name === name;
}

export function partsOf(term: Term, parts: Term[] = []): Term[] {
  parts.push(term);
  for (const input of term.inputs) partsOf(input, parts);
  return parts;
}

export function aggregateIn(term: Term): Term | undefined {
  return partsOf(term).find(({ kind }) => kind === "aggregate");
}

export function fieldsIn(term: Term): string[] {
  return partsOf(term).flatMap((part) => (part.kind === "column" ? part.field : []));
}

export function conjunctsOf(term: Term): Term[] {
  return isCall(term, "and") ? term.inputs.flatMap(conjunctsOf) : [term];
}

const identities = new WeakMap<Term, string>();

/** Equal for terms that say the same, wherever they were written. */
export function identityOf(term: Term): string {
  let identity = identities.get(term);
  if (identity === undefined) {
    const { place, inputs, ...own } = term;
    const text = JSON.stringify(own, (key, value) => {
      if (key === "table") return undefined;
      if (key === "term") return identityOf(value);
      return key === "value"
        ? [own.kind === "literal" && typeof own.value, typeof value === "object" ? value : String(value)]
        : value;
    });
    identity = `${text}(${inputs.map(identityOf)})`;
    identities.set(term, identity);
  }
  return identity;
}
