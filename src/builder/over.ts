// Aggregates and window functions as the builder hands them out, and `over()`, which makes an expression of either.

import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Expression as Bound } from "../../functions/expression.ts";
import { type WindowFunctionId, windowFunctionWithId } from "../../functions/windows.ts";
import { applyAggregate } from "../logical/aggregate-calls.ts";
import type { PlanContext } from "../logical/context.ts";
import type { WindowCall } from "../logical/relation.ts";
import type { ColumnAdder } from "../logical/table.ts";
import { windowCall, windowFunctionCall } from "../logical/windows.ts";
import {
  type FrameEnds,
  toWindow,
  type UnboundWindow,
  type WindowOptions,
} from "../options/window-options.ts";
import type { OfFrame } from "../typing/formulas.ts";
import type { KeyNames, KeyOperand, SortKeyNames } from "../typing/needs.ts";
import type { Unchecked } from "../typing/values.ts";
import { checkNoMore } from "./arguments.ts";
import { Expression } from "./expression.ts";
import { Aggregating, type SortKey, Windowless } from "./parts.ts";
import { Unbound, type UnboundInput } from "./unbound.ts";

type Windowed<Formula, Names extends string, Partition, Order, Ends> = Expression<
  OfFrame<Formula, Ends>,
  Names | KeyNames<Partition> | SortKeyNames<Order>
>;

type MakeCall = (
  context: PlanContext,
  added: ColumnAdder,
  inputs: readonly Bound[],
  add: (call: WindowCall["call"]) => Bound,
) => Bound;

function textOf(
  { partition, order }: UnboundWindow,
  { rows, range }: WindowOptions<unknown, unknown>,
): string {
  const keys = order.map(
    ({ expression, descending, nullsFirst }) =>
      `${expression.text}${descending ? " desc" : ""}${nullsFirst ? " nulls first" : ""}`,
  );
  const clauses = { "partition by": partition.map(({ text }) => text), "order by": keys, rows, range };
  return Object.entries(clauses)
    .flatMap(([words, items]) => (items?.length ? `${words} ${items.join(", ")}` : []))
    .join(" ");
}

function over(
  name: string,
  operands: readonly UnboundInput[],
  options: WindowOptions<unknown, unknown>,
  makeCall: MakeCall,
): Expression<never, never> {
  const window = toWindow(options);
  const { partition, order, frame } = window;
  const ends = structuredClone({ rows: options.rows, range: options.range });
  const node = new Unbound({
    inputs: [...operands, ...partition, ...order.map(({ expression }) => expression)],
    text: (texts) => `${name}(${texts.slice(0, operands.length).join(", ")}) over (${textOf(window, ends)})`,
    bind({ context, windows }, inputs) {
      if (windows === undefined)
        throw new SpillwayError(
          "INVALID_QUERY",
          "over() belongs in select(), withColumns() or filter(). Compute it there first.",
        );
      const keys = inputs.slice(operands.length);
      const written = {
        partition: keys.slice(0, partition.length),
        order: order.map(({ descending, nullsFirst }, index) => ({
          value: keys[partition.length + index],
          descending,
          nullsFirst,
        })),
        frame,
      };
      return makeCall(context, windows.added, inputs.slice(0, operands.length), (call) =>
        windows.add(windowCall(context, windows.added, call, written), inputs),
      );
    },
  });
  return new Expression(node);
}

/** What `aggregate()` computes for each group. */
export class Aggregate<Formula = unknown, Names extends string = Unchecked> extends Aggregating<
  Formula,
  Names
> {
  /**
   * For each row, the aggregate of the rows in its frame.
   *
   * @example
   * orders.withColumns({ spentSoFar: sum("price").over({ partitionBy: "customer", orderBy: "orderDate" }) });
   */
  over<
    const Partition extends KeyOperand = never,
    const Order extends KeyOperand | SortKey = never,
    Ends extends FrameEnds = never,
  >(
    window: WindowOptions<Partition, Order, Ends> = {},
    ...surplus: []
  ): Windowed<Formula, Names, Partition, Order, Ends> {
    checkNoMore("over", surplus, "Put its options in one object.");
    const { node } = this;
    return over(node.called, node.inputs, window, (context, added, inputs, add) =>
      applyAggregate(context, added, { ...node, name: node.called, what: `${node.called}()`, inputs }, add),
    );
  }
}

/** A function of a row's place among others, such as `rank()`. */
export class WindowFunction<Formula = unknown, Names extends string = Unchecked> extends Windowless {
  readonly #name: WindowFunctionId;
  readonly #operands: readonly UnboundInput[];

  /** @internal */
  constructor(name: WindowFunctionId, operands: readonly UnboundInput[] = []) {
    super();
    this.#name = name;
    this.#operands = operands;
  }

  /**
   * Says which rows it sees, and in which order. Rows that tie keep the order that they have.
   *
   * @example
   * orders.filter(rank().over({ partitionBy: "customer", orderBy: desc("price") }).le(3));
   */
  over<
    const Partition extends KeyOperand = never,
    const Order extends KeyOperand | SortKey = never,
    Ends extends FrameEnds = never,
  >(
    window: WindowOptions<Partition, Order, Ends> = {},
    ...surplus: []
  ): Windowed<Formula, Names, Partition, Order, Ends> {
    checkNoMore("over", surplus, "Put its options in one object.");
    const name = this.#name;
    const wanted = { name, definition: windowFunctionWithId(name), what: `${name}()`, ignoresNulls: false };
    return over(name, this.#operands, window, (context, added, inputs, add) =>
      add(windowFunctionCall(context, added, { ...wanted, inputs })),
    );
  }
}
