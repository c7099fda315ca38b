import { isDeepStrictEqual } from "node:util";
import type { Expression } from "../../functions/expression.ts";
import type { WindowDefinition } from "../../functions/windows.ts";
import { windowFunctionWithId } from "../../functions/windows.ts";
import type { AddedColumns } from "./added-columns.ts";
import type { PlanContext } from "./context.ts";
import { columnOrConstant, DEFAULT_FRAME, frameOf, treatsPeersAlike, type WrittenFrame } from "./frames.ts";
import { type Ordering, orderKey } from "./order-keys.ts";
import type { OrderKey, WindowCall, WindowFunctionCall } from "./relation.ts";
import { ascending } from "./relation.ts";

export interface WrittenWindow {
  readonly partition: readonly Expression[];
  readonly order: readonly Ordering[];
  readonly frame?: WrittenFrame | undefined;
}

interface Wanted {
  readonly name: string;
  readonly definition: WindowDefinition;
  /** Names the function in errors. */
  readonly what: string;
  readonly inputs: readonly Expression[];
  readonly ignoresNulls: boolean;
}

/** Checks the arguments' types, and gives the result a column. */
export function windowFunctionCall(
  context: PlanContext,
  added: Pick<AddedColumns, "columnFor">,
  { name, definition, what, inputs: given, ignoresNulls }: Wanted,
): WindowFunctionCall {
  const { type, inputs } = context.reliance.check(given, () => definition.bind(what, given));
  return {
    result: context.column(name, type, given),
    function: definition.id,
    inputs: inputs.map((input) => columnOrConstant(added, input)),
    ignoresNulls,
  };
}

/** Checks the window's keys and its frame. */
export function windowCall(
  context: PlanContext,
  added: Pick<AddedColumns, "columnFor">,
  call: WindowCall["call"],
  written: WrittenWindow,
): WindowCall {
  const partition = written.partition
    .filter(({ kind }) => kind !== "constant")
    .map(
      (value) =>
        orderKey(context, added, "A partition", { value, descending: false, nullsFirst: false }).column,
    );
  const order = written.order.map((key) => orderKey(context, added, "A window", key));
  const { frame: given } = written;
  const typed = [given?.from.offset, given?.to.offset]
    .flatMap((offset) => (offset === undefined ? [] : "kind" in offset ? offset : [...offset.values()]))
    .concat(written.order.map(({ value }) => value));
  const frame = given && context.reliance.check(typed, () => frameOf(added, given, order));
  const usesFrame = !("inputs" in call) || windowFunctionWithId(call.function).usesFrame;
  return { call, partition: [...new Set(partition)], order, frame: (usesFrame && frame) || DEFAULT_FRAME };
}

export function computesSame(a: WindowCall, b: WindowCall): boolean {
  return (
    a.call.function === b.call.function &&
    isDeepStrictEqual({ ...a, call: { ...a.call, result: b.call.result } }, b)
  );
}

/** How the rows of each partition must be sorted. */
export function fullOrderOf({ order, tieBreaker }: WindowCall): readonly OrderKey[] {
  return tieBreaker ? [...order, ascending(tieBreaker)] : order;
}

/** Whether it has no key at all, and yet can tell in which order the rows come. */
export function takesRowsAsTheyCome(window: WindowCall): boolean {
  return window.partition.length + fullOrderOf(window).length === 0 && !treatsPeersAlike(window);
}
