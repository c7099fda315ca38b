// Aggregates in Spark SQL. One that depends on the order of rows reads each row's place, which a window below computes.

import { typeName } from "../../columns/type-names.ts";
import type { DataType } from "../../columns/types.ts";
import { aggregateWithId, dependsOnOrder } from "../../functions/aggregates.ts";
import type { Column } from "../../functions/expression.ts";
import type { AggregateSpeller } from "../../functions/spark-spelling.ts";
import { INT64, isExactNumber } from "../../functions/types/exact-types.ts";
import type { Aggregate, AggregateCall } from "../logical/relation.ts";
import type { ExpressionWriter } from "./expressions.ts";
import type { Order, OrderTerm, SqlRows } from "./order.ts";
import { adding, checkSorted, countSoFar, keyOf, NO_ORDER, termsOf, withTotalOrder } from "./order.ts";
import { cannotMatch, cast } from "./types.ts";

/** The rows of an aggregate or a window, with the columns that its calls turn out to need. */
export class AggregateInput {
  readonly #expressions: ExpressionWriter;
  readonly #input: string;
  readonly #added = new Map<string, string>();
  readonly #origins = new Map<string, { name: string; join: string }>();

  constructor(expressions: ExpressionWriter, input: string) {
    this.#expressions = expressions;
    this.#input = input;
  }

  get sql(): string {
    const joins = [...this.#origins.values()].map(({ join }) => join).join("");
    return adding(
      joins ? `SELECT * FROM (${this.#input})${joins}` : this.#input,
      [...this.#added].map(([value, name]) => `${value} AS ${name}`),
    );
  }

  columnFor(value: string): string {
    const name = this.#added.get(value) ?? this.#expressions.newName("p");
    this.#added.set(value, name);
    return name;
  }

  /** Counts from 1 the rows of each group that meet the condition, and is null in the others. */
  place(keys: readonly string[], terms: readonly OrderTerm[], condition: string | undefined): string {
    if (!condition) return this.columnFor(countSoFar("1", keys, terms));
    const count = countSoFar(`CASE WHEN ${condition} THEN 1 END`, keys, terms);
    return this.columnFor(`CASE WHEN ${condition} THEN ${count} END`);
  }

  /** As in our moments, what a group's values have in common is subtracted before they become floats. */
  centered(keys: readonly string[], given: string, type: DataType): string {
    const value = isExactNumber(type) ? given : `CAST(${given} AS DOUBLE)`;
    const id = [value, ...keys].join();
    const name = this.#origins.get(id)?.name ?? this.#expressions.newName("p");
    const [least, greatest] = ["min", "max"].map((end) => `CAST(${end}(${value}) AS DOUBLE)`);
    const origin = `CASE WHEN ${greatest} - ${least} < abs(${least}) THEN min(${value}) END AS ${name}`;
    const groups = `SELECT ${[origin, ...keys.map((key) => `${key} AS ${name}${key}`)]} FROM (${this.#input})${groupBy(keys)}`;
    const on = keys.map((key) => `${key} <=> ${name}${key}`).join(" AND ") || "true";
    this.#origins.set(id, { name, join: ` LEFT JOIN (${groups}) ON ${on}` });
    return `CAST(coalesce(${value} - ${name}, ${value}) AS DOUBLE)`;
  }
}

/** Where a call is computed. */
export interface Group {
  readonly rows: AggregateInput;
  readonly keys: readonly string[];
  readonly order: Pick<Order, "terms" | "isSorted">;
  /** Empty but in a window. */
  readonly over: string;
}

function groupBy(keys: readonly string[]): string {
  return keys.length > 0 ? ` GROUP BY ${keys.join(", ")}` : "";
}

/** An array of the values in the rows that have a place, by that. */
export function listed(value: string, place: string, over: string): string {
  const items = `collect_list(CASE WHEN ${place} > 0 THEN named_struct('p', ${place}, 'v', ${value}) END)${over}`;
  return `array_sort(${items}, (a, b) -> IF(a.p < b.p, -1, IF(a.p > b.p, 1, 0))).v`;
}

/** As one of a set of values, -0 is 0. */
function distinctValueOf(expressions: ExpressionWriter, column: Column): string {
  const name = keyOf(expressions, column);
  return column.type.kind === "float" ? cast(`${name} + 0D`, column.type) : name;
}

export function aggregateInSpark(expressions: ExpressionWriter, call: AggregateCall, group: Group): string {
  const { function: name, parameter, filter, result } = call;
  const { rows, keys, order, over } = group;
  const { spark, ignoresRepeats } = aggregateWithId(name);
  const isDistinct = (call.distinct === true && !ignoresRepeats) || name === "countDistinct";
  const argument = !call.argument
    ? "1"
    : isDistinct
      ? distinctValueOf(expressions, call.argument)
      : expressions.nameOf(call.argument);
  const refusal = () =>
    cannotMatch(
      `the aggregate ${name} of ${isDistinct ? "distinct " : ""}${typeName(call.argument?.type ?? INT64)}${over && " in a window"}`,
    );
  const place = (): string => {
    checkSorted(order.isSorted || call.order !== undefined, name);
    const terms = [...termsOf(expressions, call.order), ...order.terms];
    return rows.place(keys, terms, filter && expressions.nameOf(filter));
  };
  const speller: AggregateSpeller = {
    ...expressions.speller,
    argument,
    argumentType: call.argument?.type ?? INT64,
    type: result.type,
    parameter,
    call(own, ...inputs) {
      if (!isDistinct || !over) return `${own}(${isDistinct ? "DISTINCT " : ""}${inputs.join(", ")})${over}`;
      // Spark's windows lack DISTINCT, and its sets may have NaN twice.
      const values = `array_distinct(collect_set(${inputs[0]})${over})`;
      if (own === "count" || own === "collect_list") return own === "count" ? `size(${values})` : values;
      throw refusal();
    },
    place,
    listed: () => (isDistinct ? "array_distinct" : "").concat(`(${listed(argument, place(), over)})`),
    centered: (value, type) => rows.centered(keys, value, type),
  };
  const spelt = typeof spark === "string" ? speller.call(spark, argument) : spark?.(speller);
  if (spelt === undefined) throw refusal();
  return cast(spelt, result.type);
}

export function seesOrder({ calls }: Aggregate): boolean {
  return calls.some((call) => dependsOnOrder(call.function));
}

export function aggregated(expressions: ExpressionWriter, relation: Aggregate, input: SqlRows): SqlRows {
  const { sql, order } = seesOrder(relation) ? withTotalOrder(expressions, input) : input;
  const keys = relation.keys.map((key) => keyOf(expressions, key));
  const group = { rows: new AggregateInput(expressions, sql), keys, order, over: "" };
  const results = relation.calls.map(
    (call) => `${aggregateInSpark(expressions, call, group)} AS ${expressions.nameOf(call.result)}`,
  );
  return {
    sql: `SELECT ${[...keys, ...results].join(", ") || "count(1)"} FROM (${group.rows.sql})${groupBy(keys)}`,
    order: keys.length > 0 ? NO_ORDER : { ...NO_ORDER, isTotal: true, isSorted: true },
  };
}
