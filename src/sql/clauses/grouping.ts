import { isDeepStrictEqual } from "node:util";
import type { Node } from "libpg-query";
import type { PlanNode } from "../../plan/nodes.ts";
import { closingIndex } from "../syntax/dialect.ts";
import { placeOf, unsupportedNode } from "../syntax/tree.ts";
import type { Names } from "../terms/names.ts";
import {
  type AggregateTerm,
  aggregateIn,
  column,
  fieldsIn,
  identityOf,
  type Ordering,
  type Term,
} from "../terms/term.ts";
import type { Fields } from "./fields.ts";
import { keyOf, type Output } from "./outputs.ts";
import type { Stage } from "./stage.ts";

/** Unset where nothing is grouped by, as with GROUP BY ALL of only constants and aggregates. */
export async function groupKeysOf(
  names: Names,
  outputs: readonly Output[],
  nodes: readonly Node[],
): Promise<Term[] | undefined> {
  const { sql } = names.context;
  const keys: Term[] = [];
  for (const node of nodes) {
    if (!("GroupingSet" in node)) {
      // Brackets around the keys change nothing.
      for (const key of "RowExpr" in node ? (node.RowExpr.args ?? []) : [node])
        keys.push(await keyOf(names, outputs, key, "inputs"));
    } else if (sql.tokenAt(placeOf(node)).word === "all") {
      keys.push(
        ...outputs.map(({ term }) => term).filter((term) => !aggregateIn(term) && fieldsIn(term).length > 0),
      );
    } else if (node.GroupingSet.kind !== "GROUPING_SET_EMPTY") throw unsupportedNode(sql, node);
  }
  return keys.length > 0 || nodes.some((node) => sql.tokenAt(placeOf(node)).word !== "all")
    ? keys
    : undefined;
}

/** The distinct values of one argument are found, and sorted, once. */
function withRivalValueOrder(terms: readonly AggregateTerm[]): AggregateTerm | undefined {
  const ordered = terms.filter(({ valueOrder }) => valueOrder);
  const firstAlike = (term: AggregateTerm): AggregateTerm | undefined =>
    ordered.find(({ inputs }) => identityOf(inputs[0]) === identityOf(term.inputs[0]));
  return ordered.find((term) => !isDeepStrictEqual(term.valueOrder, firstAlike(term)?.valueOrder));
}

/** Makes the keys and the aggregates of a SELECT into one step, and its expressions into those of the groups. */
export class Grouping {
  readonly #names: Names;
  readonly #hasStar: boolean;
  readonly #fields: Fields;
  /** By their identity. */
  readonly #outputNames: ReadonlyMap<string, string>;
  readonly #keys = new Map<string, { readonly name: string; readonly term: Term }>();
  readonly #aggregates = new Map<string, { readonly name: string; readonly term: AggregateTerm }>();

  constructor(names: Names, outputs: readonly Output[], fields: Fields, keys: readonly Term[]) {
    this.#names = names;
    this.#hasStar = outputs.some(({ isFromStar }) => isFromStar);
    this.#outputNames = new Map(outputs.toReversed().map(({ name, term }) => [identityOf(term), name]));
    this.#fields = fields;
    for (const term of keys) {
      const name = term.kind === "column" ? term.field : this.#fieldFor(term, "key");
      this.#keys.set(identityOf(term), { name, term });
    }
  }

  /** @param seesAliases a column that is not a key may then be the result's column of that name */
  ofGroups(term: Term, seesAliases = false): Term {
    const identity = identityOf(term);
    if (term.kind === "aggregate" && !this.#aggregates.has(identity))
      this.#aggregates.set(identity, { name: this.#fieldFor(term, this.#textOf(term)), term });
    const known = this.#aggregates.get(identity) ?? this.#keys.get(identity);
    if (known) return column(term.place, known.name);
    if (term.kind !== "column")
      return { ...term, inputs: term.inputs.map((input) => this.ofGroups(input, seesAliases)) };
    const alias = seesAliases ? this.#names.alias(term.field) : undefined;
    if (alias) return this.ofGroups(alias.term);
    const remedy = `Add it to GROUP BY, or use an aggregate such as any_value(${term.field}).`;
    throw this.#names.context.sql.error(term.place, `A group has no one value of "${term.field}". ${remedy}`);
  }

  /** Every expression must have been through `ofGroups`. */
  plan(stage: Stage): PlanNode {
    const keys = [...this.#keys.values()].map(({ name, term }) => ({
      name,
      expression: stage.expression(term),
    }));
    const aggregates = [...this.#aggregates.values()].map(({ name, term }) => ({
      name,
      function: term.function,
      parameter: term.parameter,
      distinct: term.distinct,
      valueOrder: term.valueOrder,
      argument: term.inputs.map((input) => stage.expression(input)).at(0),
      place: this.#names.context.sql.locator(term.place),
    }));
    stage.sort(this.#order());
    return { kind: "aggregate", input: stage.node, keys, aggregates, passesOnColumns: this.#hasStar };
  }

  /** Rows are sorted once, before they are grouped. */
  #order(): readonly Ordering[] {
    const terms = [...this.#aggregates.values()].map(({ term }) => term);
    const [first, ...others] = terms.filter((term) => term.order.length > 0);
    const orderOf = (term: AggregateTerm): string => identityOf({ ...first, order: term.order });
    const odd = others.find((term) => orderOf(term) !== orderOf(first)) ?? withRivalValueOrder(terms);
    if (odd) throw this.#names.context.sql.unsupported(odd.place, "A different ORDER BY in two aggregates");
    return first?.order ?? [];
  }

  #fieldFor(term: Term, otherwise: string): string {
    return this.#fields.add(this.#outputNames.get(identityOf(term)) ?? otherwise, otherwise);
  }

  #textOf({ place }: Term): string {
    const { sql } = this.#names.context;
    const last = sql.tokens[closingIndex(sql.tokens, sql.indexAt(place) + 1)];
    return sql.bytes.toString("utf8", place, last.end).replaceAll(/\s+/g, " ");
  }
}
