import type { Literal } from "../../functions/types/constants.ts";
import type { QueryNode } from "../logical/query-node.ts";
import { checkCount, checkOptions, checkResultColumns, invalid } from "../options/check.ts";
import type { Query } from "../query.ts";
import type { KeyIn, TrueOf } from "../typing/needs.ts";
import type { Aggregated, NamedAggregates, Pivoted } from "../typing/verbs.ts";
import { checkNoMore, keyNode, misplaced, toLiteral } from "./arguments.ts";
import { namedAggregates } from "./named-columns.ts";
import { Aggregate } from "./over.ts";
import { pivotNode } from "./pivots.ts";
import { aggregateNode, headNode, limitNode, type NamedExpression } from "./verbs.ts";

/** A query whose rows are put in groups. Groups come out in no particular order. */
export class GroupedQuery<Columns = object, Keys = object> {
  readonly #input: QueryNode;
  readonly #keys: readonly NamedExpression[];
  readonly #toQuery: <Result>(node: QueryNode) => Query<Result>;

  /** @internal */
  constructor(
    input: QueryNode,
    keys: readonly NamedExpression[],
    toQuery: <Result>(node: QueryNode) => Query<Result>,
  ) {
    this.#input = input;
    this.#keys = keys;
    this.#toQuery = toQuery;
  }

  /**
   * One row for each group: its keys, and then the aggregates under their names.
   *
   * @example
   * orders.groupBy("customer").aggregate({ spent: sum("price"), orders: count() });
   */
  aggregate<Named extends NamedAggregates<Columns>>(
    named: Named,
    ...surplus: []
  ): Query<Aggregated<Columns, Keys, Named>> {
    checkNoMore("aggregate", surplus, "Put the aggregates in one object.");
    const aggregates = namedAggregates(named);
    checkResultColumns(
      "aggregate",
      [...this.#keys, ...aggregates].map(({ name }) => name),
    );
    return this.#toQuery(aggregateNode(this.#input, this.#keys, aggregates));
  }

  /**
   * One row for each group: its keys, and then a column for each value of `column`, with the aggregate of the rows
   * that have that value. Without `values`, a first pass over the input finds them.
   *
   * @example
   * orders.groupBy("customer").pivot("country", sum("price"), { values: ["NO", "SE"] });
   */
  pivot<
    By extends KeyIn<Columns>,
    Given extends Aggregate<unknown, TrueOf<Columns>>,
    const Values extends readonly Literal[] = readonly Literal[],
  >(
    column: By,
    aggregate: Given,
    options: { readonly values?: Values } = {},
  ): Query<Pivoted<Columns, Keys, Given, Values>> {
    const on = keyNode("The column of pivot()", column);
    if (!(aggregate instanceof Aggregate))
      throw misplaced("The second argument of pivot()", "an aggregate such as sum()", aggregate);
    checkOptions("pivot()", options, ["values"]);
    const { values } = options;
    if (values !== undefined && !Array.isArray(values))
      throw invalid("The values of pivot()", "an array", values);
    const listed = values && Array.from(values, (value) => toLiteral("Each value in pivot()", value));
    return this.#toQuery(pivotNode(this.#input, this.#keys, on, aggregate.node, listed));
  }

  /**
   * The first `count` rows of each group, whole and in their order.
   *
   * @example
   * const latest = events.sort(desc("at")).groupBy("id").head(1);
   */
  head(count: number): Query<Columns> {
    checkCount("The count of head()", count);
    const input = this.#input;
    const keys = this.#keys.map(({ expression }) => expression);
    return this.#toQuery(keys.length > 0 ? headNode(input, keys, count) : limitNode(input, count, 0));
  }
}
