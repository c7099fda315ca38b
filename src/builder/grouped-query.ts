import type { QueryNode } from "../logical/query-node.ts";
import { checkCount, checkResultColumns } from "../options/check.ts";
import type { Query } from "../query.ts";
import type { Aggregated, NamedAggregates } from "../typing/verbs.ts";
import { checkNoMore } from "./arguments.ts";
import { namedAggregates } from "./named-columns.ts";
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
