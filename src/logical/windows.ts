// Binds a window's function, keys and frame, for both front ends.

import { isDeepStrictEqual } from "node:util";
import { instantType } from "../../columns/precise-date.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { dependsOnOrder } from "../../functions/aggregates.ts";
import { allOf } from "../../functions/branching.ts";
import { castTo } from "../../functions/casts/cast.ts";
import { type Constant, type Expression, mayFail, referenceTo } from "../../functions/expression.ts";
import { foldConstants } from "../../functions/fold.ts";
import { wrongType } from "../../functions/operation.ts";
import { bindCall } from "../../functions/registry.ts";
import { asNumber } from "../../functions/scalar/inputs.ts";
import { failure } from "../../functions/scalar/logic.ts";
import { addInterval } from "../../functions/scalar/time.ts";
import { constantOf, literalAsDecimal, literalOf } from "../../functions/types/constants.ts";
import {
  boundsOf,
  decimalOf,
  INT64,
  isExactNumber,
  isMoment,
  isNumber,
  scaleOf,
  wholeDigitsOf,
} from "../../functions/types/exact-types.ts";
import { namedZoneOf } from "../../functions/types/time-units.ts";
import { scaleUp, widen } from "../../functions/types/widen.ts";
import {
  lesser,
  minus,
  plus,
  type WindowDefinition,
  when,
  windowFunctionWithId,
  withinAnyTable,
} from "../../functions/windows.ts";
import { type Ordering, orderKey, type PlanContext } from "./context.ts";
import {
  ascending,
  type Frame,
  type FrameBound,
  type OrderKey,
  type WindowCall,
  type WindowFunctionCall,
} from "./relation.ts";
import type { ColumnAdder } from "./table.ts";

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
  added: ColumnAdder,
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
  added: ColumnAdder,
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

// Frames: each offset is checked, and that of a range becomes the value that the key has at that end.

/** A count of each unit of time. They are added in this order. */
type Interval = ReadonlyMap<string, Expression>;

export interface WrittenBound {
  readonly kind: FrameBound["kind"];
  /** How far it is from the row. Unset for an unbounded end and for the current row. */
  readonly offset?: Expression | Interval | undefined;
}

export interface WrittenFrame extends Omit<Frame, "from" | "to"> {
  readonly from: WrittenBound;
  readonly to: WrittenBound;
}

/** The way from a row's key to an end of its range. */
interface Heading {
  readonly isDown: boolean;
  /** A longer way makes the frame larger. */
  readonly isOutward: boolean;
}

const KINDS = ["preceding", "current row", "following"];
const BAD_OFFSET = "The offset of a frame cannot be negative, null or NaN.";
/** Further than any two integers are apart. */
const BEYOND_ANY_INTEGER = 2 ** 65;

/** From the partition's start to the row's last peer. */
const DEFAULT_FRAME: Frame = {
  unit: "range",
  from: { kind: "preceding" },
  to: { kind: "current row" },
};

export function isWholePartition({ order, frame: { unit, from, to, exclude } }: WindowCall): boolean {
  const isAtEnd = ({ kind, offset }: FrameBound): boolean =>
    kind === "current row" ? unit !== "rows" && order.length === 0 : offset === undefined;
  return exclude === undefined && isAtEnd(from) && isAtEnd(to);
}

/** Whether its results are the same in whatever order a row's peers come. */
export function treatsPeersAlike(window: WindowCall): boolean {
  const { call, frame } = window;
  if ("inputs" in call) return windowFunctionWithId(call.function).treatsPeersAlike === true;
  return !dependsOnOrder(call.function) && (frame.unit !== "rows" || isWholePartition(window));
}

/** What a window reads of its row. */
function columnOrConstant(added: ColumnAdder, value: Expression): Expression {
  const folded = foldConstants(value);
  return folded.kind === "constant" ? folded : referenceTo(added.columnFor(folded));
}

/** A bad constant fails at once, and any other offset for the row that has it. */
function checked(added: ColumnAdder, given: Expression): Expression {
  const offset = asNumber("The offset of a frame", given);
  const limits = [bindCall("ge", [offset, literalOf(0)])];
  if (offset.type.kind === "float") limits.push(bindCall("le", [offset, literalOf(Infinity)]));
  const isGood = foldConstants(allOf(limits));
  if (isGood.kind !== "constant")
    return columnOrConstant(added, when(isGood, offset, failure(BAD_OFFSET, offset.type, offset)));
  if (isGood.value === true) return columnOrConstant(added, offset);
  throw new SpillwayError("INVALID_QUERY", BAD_OFFSET);
}

/** An offset that a sum with an exact key does not round. */
function exactBeside(key: Expression, offset: Expression, { isOutward }: Heading): Expression {
  if (offset.type.kind !== "float" || !isExactNumber(key.type)) return offset;
  if (scaleOf(key.type) > 0) return literalAsDecimal(offset) ?? offset;
  const whole = bindCall(isOutward ? "floor" : "ceil", [lesser(offset, literalOf(BEYOND_ANY_INTEGER))]);
  return foldConstants(castTo(whole, decimalOf(String(BEYOND_ANY_INTEGER).length, 0)));
}

function numberAt(key: Expression, offset: Expression, heading: Heading): Expression {
  const [move, back] = heading.isDown ? [minus, plus] : [plus, minus];
  const value = move(key, offset);
  const mayBeInfinite = offset.kind === "constant" ? offset.value === Infinity : offset.type.kind === "float";
  if (key.type.kind === "float" && mayBeInfinite) {
    // An infinite way from an infinite key is no NaN. As in PostgreSQL, the frame then takes in all that it can.
    const isEndless = allOf([
      bindCall("eq", [offset, literalOf(Infinity)]),
      bindCall("eq", [key, literalOf(heading.isDown ? Infinity : -Infinity)]),
    ]);
    return when(isEndless, literalOf(heading.isDown === heading.isOutward ? -Infinity : Infinity), value);
  }
  if (key.type.kind !== "int" || !mayFail(value)) return value;
  if (!heading.isOutward || !isDeepStrictEqual(value.type, key.type))
    return move(widen(key, decimalOf(wholeDigitsOf(key.type), 0)), offset);
  // No row lies beyond the type's limit, so this end may stop there, and the search keeps to 64 bits.
  const limit = constantOf(key.type, boundsOf(key.type)[heading.isDown ? "least" : "greatest"]);
  return when(bindCall(heading.isDown ? "lt" : "gt", [key, back(limit, offset)]), limit, value);
}

/** A time counts as one of 1 January 1970, so that a range does not wrap around midnight. */
function asMoment(key: Expression): Expression {
  const { type } = key;
  if (type.kind === "time" || type.kind === "duration")
    return scaleUp(key, { kind: "timestamp", unit: type.unit }, 1n, "fail");
  // A frame's ends must move on as its key does, which they would not across a change of clocks.
  if (type.kind === "timestamp" && namedZoneOf(type)) return widen(key, instantType(type.unit));
  if (isMoment(type) || type.kind === "null") return key;
  throw wrongType("A range of an interval", "an order by a date, a timestamp or a time", key);
}

function rangeBound(
  added: ColumnAdder,
  key: Expression,
  offset: Expression | Interval,
  heading: Heading,
): Omit<FrameBound, "kind"> {
  const ending = (value: Expression, from: Expression): Omit<FrameBound, "kind"> => ({
    offset: foldConstants(value),
    key: widen(from, value.type),
  });
  if ("kind" in offset && key.type.kind !== "date") {
    if (!isNumber(key.type) && key.type.kind !== "null")
      throw wrongType("A range of a number", "an order by numbers or dates", key, "Times take an interval.");
    const number = asNumber("A range", key);
    const far = exactBeside(number, checked(added, offset), heading);
    return {
      ...ending(numberAt(number, far, heading), key),
      distance: far.kind === "constant" ? far : undefined,
    };
  }
  const start = asMoment(key);
  let moment = start;
  const counts = "kind" in offset ? new Map([["day", offset]]) : offset;
  const constants = new Map<string, Constant>();
  for (const [unit, given] of counts) {
    const count = checked(added, given);
    if (count.kind === "constant") constants.set(unit, count);
    moment = addInterval("A range", [moment, heading.isDown ? minus(0, count) : count, literalOf(unit)]);
  }
  return { ...ending(moment, start), distance: constants.size === counts.size ? constants : undefined };
}

/** Checks a frame, and gives its ends as a plan has them. */
function frameOf(added: ColumnAdder, written: WrittenFrame, order: readonly OrderKey[]): Frame {
  const { unit, from, to, exclude } = written;
  if (KINDS.indexOf(from.kind) > KINDS.indexOf(to.kind))
    throw new SpillwayError("INVALID_QUERY", "A frame cannot start after its end.");
  const bound = ({ kind, offset }: WrittenBound, outward: FrameBound["kind"]): FrameBound => {
    if (offset === undefined) return { kind };
    if (unit !== "range") {
      if (!("kind" in offset))
        throw new SpillwayError(
          "INVALID_QUERY",
          `A frame of ${unit} takes a number. Only a range takes an interval.`,
        );
      return { kind, offset: foldConstants(withinAnyTable(castTo(checked(added, offset), INT64))) };
    }
    if (order.length !== 1)
      throw new SpillwayError(
        "INVALID_QUERY",
        `A range with an offset needs an order by exactly one key, not ${order.length}.`,
      );
    const [{ column, descending }] = order;
    const heading = { isDown: (kind === "preceding") !== descending, isOutward: kind === outward };
    return { kind, ...rangeBound(added, referenceTo(column), offset, heading) };
  };
  return { unit, from: bound(from, "preceding"), to: bound(to, "following"), exclude };
}
