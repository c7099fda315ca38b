// The builder's verbs. Each checks its arguments at once, and adds a node that is bound only when the query runs.

import { SpillwayError } from "../errors/spillway-error.ts";
import type { Literal } from "../functions/types/constants.ts";
import {
  checkNoMore,
  checkSome,
  keyNode,
  misplaced,
  namedAggregates,
  namedExpressions,
  newNames,
  selectedColumns,
  toLiteral,
} from "./builder/arguments.ts";
import { Aggregate } from "./builder/over.ts";
import { SortKey } from "./builder/parts.ts";
import { pivotNode, unpivotNode } from "./builder/pivots.ts";
import { Runnable } from "./builder/runnable.ts";
import type { NamedExpression } from "./builder/unbound.ts";
import {
  aggregateNode,
  compareNode,
  distinctNode,
  dropNode,
  explodeNode,
  filterNode,
  headNode,
  joinNode,
  limitNode,
  renameNode,
  selectNode,
  sortNode,
  unionNode,
  withColumnsNode,
} from "./builder/verbs.ts";
import type { EngineCore } from "./execution/engine-core.ts";
import type { QueryNode } from "./logical/context.ts";
import {
  checkChoice,
  checkColumnName,
  checkCount,
  checkOptions,
  checkResultColumns,
  invalid,
} from "./options/check.ts";
import {
  type JoinAsOfOptions,
  type JoinOptions,
  joinAsOfSettings,
  joinSettings,
} from "./options/join-options.ts";
import { asc } from "./sort-keys.ts";
import type { ConditionNeeds, KeyIn, Meeting, TrueOf } from "./typing/needs.ts";
import type { NameIn, ValueAt } from "./typing/values.ts";
import type {
  Aggregated,
  Dropped,
  Exploded,
  Joined,
  JoinedAsOf,
  JoinNeeds,
  NamedAggregates,
  NamedKeys,
  OnlyList,
  Paired,
  Pivoted,
  Renamed,
  Renaming,
  Selected,
  Selector,
  United,
  Unpivoted,
  WithColumns,
} from "./typing/verbs.ts";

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
   * A column is named by its value as text: `2` for a whole float, `''` for empty text, `NULL` for a null, and with
   * `_1` if that name is taken. A group with no row of a value has null there, or 0 for a count. Listed `values` match
   * as in `eq`, and a null matches a null.
   *
   * The first pass puts the values in order, and is also made for `schema()` and `explain()`. A `map` that it needs is
   * called twice for a row. It refuses a one-shot source, an input that has other values the second time, and more
   * values than the 16,384 columns that a result may have.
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

interface SetOptions {
  /** Keeps repeats: each row of the other query then takes away, or matches, just one of these. */
  readonly all?: boolean;
}

/**
 * Immutable and lazy: each verb gives a new query, and nothing is read until one is run. In a verb, a bare
 * string is a column. `Columns` is the type of a row, if that is known.
 *
 * A query that is used twice in another runs once, unless it only filters or computes on a source, which is then read
 * again. A query may have 100,000 verbs, and the queries that it combines must belong to one engine.
 *
 * @example
 * const dear: Query<Order> = engine.read<Order>("orders.parquet").filter(col("price").gt(100));
 */
export class Query<Columns = object> extends Runnable<Columns> {
  readonly #core: EngineCore;
  readonly #node: QueryNode;

  /** @internal */
  constructor(core: EngineCore, node: QueryNode) {
    super(core, node);
    this.#core = core;
    this.#node = node;
  }

  /**
   * Keeps or computes these columns, in this order. Columns that a query does not use are never read.
   *
   * A bare `col("a")` gives a column named `a`, and any other bare expression one named by its text, such as `price *
   * 2`. JavaScript puts keys that look like integers first, so pass `{ 2026: x }` as an object of its own where its
   * place matters.
   *
   * @example
   * orders.select("id", { total: col("price").mul(col("quantity")) });
   */
  select<const Selectors extends Selector<Columns>[]>(
    ...selectors: Selectors
  ): Query<Selected<Columns, Selectors>> {
    const columns = selectedColumns("select", selectors);
    checkResultColumns(
      "select",
      columns.map(({ name }) => name),
    );
    return this.#with(selectNode(this.#node, columns));
  }

  /**
   * Adds columns, or replaces those of the same names in place. Each sees the columns as they were before.
   *
   * @example
   * orders.withColumns({ total: col("price").mul(col("quantity")) });
   */
  withColumns<const Named extends NamedKeys<Columns>>(
    named: Named,
    ...surplus: []
  ): Query<WithColumns<Columns, Named>> {
    checkNoMore("withColumns", surplus, "Put the columns in one object.");
    return this.#with(withColumnsNode(this.#node, namedExpressions("withColumns", named)));
  }

  /**
   * Keeps every column but these.
   *
   * @example
   * people.drop("email", "phone");
   */
  drop<Names extends NameIn<Columns>[]>(...names: Names): Query<Dropped<Columns, Names[number]>> {
    for (const name of names) checkColumnName("Each column in drop()", name);
    return this.#with(dropNode(this.#node, names));
  }

  /**
   * Gives columns new names, all at once, so two can swap theirs.
   *
   * @example
   * orders.rename({ o_orderkey: "id" });
   */
  rename<const Names extends Renaming<Columns, Names>>(names: Names): Query<Renamed<Columns, Names>> {
    return this.#with(renameNode(this.#node, newNames(names)));
  }

  /**
   * Keeps the rows for which the condition is true, and not those for which it is null. Of several, all must be.
   *
   * @example
   * orders.filter(col("price").gt(100).and(col("country").eq("NO")));
   */
  filter<const Conditions extends KeyIn<Columns>[]>(
    ...conditions: Conditions & Meeting<ConditionNeeds<Conditions>, Columns>
  ): Query<Columns> {
    checkSome("filter", "condition", conditions);
    return this.#with(
      filterNode(
        this.#node,
        conditions.map((condition) => keyNode("The condition of filter()", condition)),
      ),
    );
  }

  /**
   * Keeps `count` rows, after passing over `offset`. Its input then stops, and a sort before it keeps only those rows.
   *
   * @example
   * orders.sort("id").limit(50, 100);
   */
  limit(count: number, offset = 0): Query<Columns> {
    checkCount("The count of limit()", count);
    checkCount("The offset of limit()", offset);
    return this.#with(limitNode(this.#node, count, offset));
  }

  /**
   * Keeps one of each set of equal rows, in no particular order.
   *
   * @example
   * orders.select("customer", "country").distinct();
   */
  distinct(...surplus: []): Query<Columns> {
    checkNoMore("distinct", surplus, "For one row of each key, use groupBy(...keys).head(1).");
    return this.#with(distinctNode(this.#node));
  }

  /**
   * These rows, and then those of `other`. Columns are matched by name. They take a common type, and are null on a
   * side that lacks them.
   *
   * @example
   * engine.read("2025.parquet").unionAll(engine.read("2026.csv"));
   */
  unionAll<Other>(other: Query<Other>, ...surplus: []): Query<United<Columns, Other>> {
    checkNoMore("unionAll", surplus, "Call it once for each query.");
    return this.#with(unionNode(this.#node, this.#planOf("unionAll", other)));
  }

  /**
   * The rows that the other query lacks, each once. Both have the same names, in any order, and nulls are equal.
   *
   * @example
   * customers.select("id").except(orders.select({ id: col("customerId") }));
   */
  except<Other>(other: Query<Other>, options: SetOptions = {}): Query<United<Columns, Other>> {
    return this.#compare("except", other, options);
  }

  /**
   * The rows that the other query has too, each once. Both have the same names, in any order, and nulls are equal.
   *
   * @example
   * lastYear.select("customerId").intersect(thisYear.select("customerId"));
   */
  intersect<Other>(other: Query<Other>, options: SetOptions = {}): Query<United<Columns, Other>> {
    return this.#compare("intersect", other, options);
  }

  /**
   * Sorts the rows. Those with equal keys keep their order.
   *
   * @example
   * orders.sort(desc("price"), col("name").lower());
   */
  sort<Keys extends (KeyIn<Columns> | SortKey<TrueOf<Columns>>)[]>(...keys: Keys): Query<Columns> {
    checkSome("sort", "key", keys);
    const nodes = keys.map((key) => (key instanceof SortKey ? key : asc(key)).node);
    return this.#with(sortNode(this.#node, nodes));
  }

  /**
   * Puts rows with equal keys in one group. Nulls are equal to each other. Keys are written as in `select`.
   *
   * @example
   * orders.groupBy("customer", { year: col("orderDate").extract("year") }).aggregate({ spent: sum("price") });
   */
  groupBy<const Keys extends Selector<Columns>[]>(
    ...keys: Keys
  ): GroupedQuery<Columns, Selected<Columns, Keys>> {
    const columns = selectedColumns("groupBy", keys);
    if (columns.length > 0)
      checkResultColumns(
        "groupBy",
        columns.map(({ name }) => name),
      );
    return new GroupedQuery(this.#node, columns, (node) => this.#with(node));
  }

  /**
   * Aggregates all the rows into one, even if there are none.
   *
   * @example
   * const [{ revenue }] = await orders.aggregate({ revenue: sum("price") }).toArray();
   */
  aggregate<Named extends NamedAggregates<Columns>>(
    named: Named,
    ...surplus: []
  ): Query<Aggregated<Columns, Selected<Columns, []>, Named>> {
    return this.groupBy().aggregate(named, ...surplus);
  }

  /**
   * Makes of each row one for each item of a list, in order, with the item in the list's place. An empty list or a null
   * gives no row.
   *
   * @example
   * orders.explode("tags");
   */
  explode<Name extends NameIn<Columns>>(
    column: Name & OnlyList<ValueAt<Columns, Name>>,
  ): Query<Exploded<Columns, Name>> {
    checkColumnName("The column of explode()", column);
    return this.#with(explodeNode(this.#node, column));
  }

  /**
   * Makes of each row one for each of these columns, in order: the other columns, then that one's name and its value.
   * Those two are called `name` and `value` by default, and nulls are kept. The columns take a common type, and a
   * value that this would change is an error.
   *
   * @example
   * budget.unpivot(["jan", "feb"], { name: "month", value: "amount" });
   */
  unpivot<Names extends NameIn<Columns>, Name extends string = "name", Value extends string = "value">(
    columns: readonly Names[],
    options: { readonly name?: Name; readonly value?: Value } = {},
  ): Query<Unpivoted<Columns, Names, Name, Value>> {
    if (!Array.isArray(columns)) throw invalid("The columns of unpivot()", "an array of names", columns);
    checkSome("unpivot", "column", columns);
    for (const column of columns) checkColumnName("Each column in unpivot()", column);
    checkOptions("unpivot()", options, ["name", "value"]);
    const { name = "name", value = "value" } = options;
    checkResultColumns("unpivot", [name, value]);
    return this.#with(unpivotNode(this.#node, [...columns], name, value));
  }

  /**
   * Pairs these rows with those of `other` that have equal keys, in no particular order. A null matches nothing.
   * Numbers compare by value across types. The left's columns come first.
   *
   * @example
   * orders.join(customers, { on: "customerId" });
   * orders.join(customers, { leftOn: "buyer", rightOn: "id", how: "left" });
   */
  join<Other, const Options extends JoinOptions<Columns, Other>>(
    other: Query<Other>,
    options: Options & Meeting<JoinNeeds<Columns, Other, Options>, Paired<Columns, Other, Options>>,
  ): Query<Joined<Columns, Other, Options>> {
    const right = this.#planOf("join", other);
    return this.#with(joinNode(this.#node, right, joinSettings(options)));
  }

  /**
   * Pairs each of these rows with the nearest of `other`, in no particular order. Neither side need be sorted. A null
   * matches nothing, and of rows that are equally near the last wins.
   *
   * @example
   * trades.joinAsOf(quotes, { on: "time", by: "symbol" });
   */
  joinAsOf<Other, const Options extends JoinAsOfOptions<Columns, Other>>(
    other: Query<Other>,
    options: Options & Meeting<JoinNeeds<Columns, Other, Options>, Paired<Columns, Other, Options>>,
  ): Query<JoinedAsOf<Columns, Other, Options>> {
    const right = this.#planOf("joinAsOf", other);
    return this.#with(joinNode(this.#node, right, joinAsOfSettings(options)));
  }

  #compare<Result>(verb: "except" | "intersect", other: unknown, options: SetOptions): Query<Result> {
    const inputs = [this.#node, this.#planOf(verb, other)];
    checkOptions(`${verb}()`, options, ["all"]);
    checkChoice("all", options.all, [true, false]);
    return this.#with(compareNode(verb, options.all ?? false, inputs));
  }

  #with<Result>(node: QueryNode): Query<Result> {
    return new Query(this.#core, node);
  }

  #planOf(verb: string, other: unknown): QueryNode {
    const node = Query.planOf(this.#core, verb, other);
    if (node) return node;
    throw misplaced(`The other side of ${verb}()`, "a query from read() or from()", other);
  }

  /** @internal Unset for anything but a query. */
  static planOf(core: EngineCore, verb: string, value: unknown): QueryNode | undefined {
    if (!(value instanceof Query)) return undefined;
    if (value.#core === core) return value.#node;
    const remedy = "Build both with one engine, or pass the other's batches() to from().";
    throw new SpillwayError("INVALID_QUERY", `${verb}() was given a query of another engine. ${remedy}`);
  }
}
