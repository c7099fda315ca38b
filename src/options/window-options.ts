// The options of `over()`, and their checks.

import { SpillwayError } from "../../errors/spillway-error.ts";
import { literalOf } from "../../functions/types/constants.ts";
import { keyNode } from "../builder/arguments.ts";
import { SortKey, type UnboundOrder } from "../builder/parts.ts";
import type { Unbound } from "../builder/unbound.ts";
import type { WrittenBound, WrittenFrame } from "../logical/windows.ts";
import { asc } from "../sort-keys.ts";
import type { KeyOperand } from "../typing/needs.ts";
import { checkOptions, invalid } from "./check.ts";

/** How far an end of a frame is from its row: negative before it, and infinite for the partition's own end. */
type Offset = number | bigint | string;

export type FrameEnds = readonly [from: Offset, to: Offset];

/** Which rows a window function sees. */
export interface WindowOptions<Partition = KeyOperand, Order = KeyOperand | SortKey, Ends = FrameEnds> {
  /** It sees only the rows whose keys equal its own row's. */
  readonly partitionBy?: Partition | readonly Partition[];
  /** As in `sort`. Without a frame, an aggregate then takes the rows up to the last that ties with its own. */
  readonly orderBy?: Order | readonly Order[];
  /** A frame of rows, as in `[-6, 0]` or `[-Infinity, 0]`. */
  readonly rows?: Ends & readonly [from: number, to: number];
  /**
   * A frame of values of the one key of `orderBy`, as in `[-0.5, 0.5]` or `["-30 days", 0]`. Negative is earlier in
   * the order, and 0 takes in the rows that tie.
   */
  readonly range?: Ends;
}

/** @internal */
export interface UnboundWindow {
  readonly partition: readonly Unbound[];
  readonly order: readonly UnboundOrder[];
  readonly frame: WrittenFrame | undefined;
}

const TIME_OFFSET = /^([+-]?\d+) +([a-z]+)$/i;

/** A number, or a count of a unit of time. */
function amountOf(unit: "rows" | "range", end: unknown): [count: number | bigint, timeUnit?: string] {
  const what = `Each end of ${unit}`;
  if (unit === "rows") {
    if (typeof end === "number" && Math.trunc(end) === end) return [end];
    throw invalid(what, "a whole number or an infinity", end);
  }
  if (typeof end === "bigint" || (typeof end === "number" && !Number.isNaN(end))) return [end];
  const [, count, timeUnit] = (typeof end === "string" && TIME_OFFSET.exec(end)) || [];
  if (count === undefined)
    throw invalid(what, 'a number, or a whole number of a unit such as "-30 days"', end);
  return [BigInt(count), timeUnit];
}

function boundOf([count, timeUnit]: ReturnType<typeof amountOf>): WrittenBound {
  if (Number(count) === 0) return { kind: "current row" };
  const kind = count < 0 ? "preceding" : "following";
  if (count === Infinity || count === -Infinity) return { kind };
  const offset = literalOf(count < 0 ? -count : count);
  return { kind, offset: timeUnit === undefined ? offset : new Map([[timeUnit, offset]]) };
}

function toFrame(unit: "rows" | "range", ends: unknown): WrittenFrame {
  if (!Array.isArray(ends) || ends.length !== 2) throw invalid(unit, "a pair such as [-6, 0]", ends);
  const [from, to] = [amountOf(unit, ends[0]), amountOf(unit, ends[1])];
  const isBackwards =
    from[1] === to[1] ? from[0] > to[0] : Math.sign(Number(from[0])) > Math.sign(Number(to[0]));
  if (isBackwards || from[0] === Infinity || to[0] === -Infinity)
    throw invalid(unit, "a start and an end that is not before it, such as [-Infinity, 0]", ends);
  return { unit, from: boundOf(from), to: boundOf(to) };
}

/** @internal */
export function toWindow(options: WindowOptions<unknown, unknown>): UnboundWindow {
  checkOptions("over()", options, ["partitionBy", "orderBy", "rows", "range"]);
  const { partitionBy = [], orderBy = [], rows, range } = options;
  if (rows !== undefined && range !== undefined)
    throw new SpillwayError("INVALID_QUERY", "over() takes rows or range, but not both.");
  const unit = rows === undefined ? "range" : "rows";
  return {
    partition: [partitionBy].flat().map((key) => keyNode("Each key of partitionBy", key)),
    order: [orderBy].flat().map((key) => (key instanceof SortKey ? key : asc(key as KeyOperand)).node),
    frame: options[unit] === undefined ? undefined : toFrame(unit, options[unit]),
  };
}
