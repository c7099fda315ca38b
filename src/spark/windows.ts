// Spark's frames are of rows or of a range of one key, between constants. What depends on the order of peers within a
// range goes by each row's place, which a window below computes.

import { isDeepStrictEqual } from "node:util";
import { MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { decimalText } from "../../columns/value-text.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import type { Column, Expression } from "../../functions/expression.ts";
import { decimalOf, isExactNumber, scaleOf, wholeDigitsOf } from "../../functions/types/exact-types.ts";
import { tickOf, unitNamed } from "../../functions/types/time-units.ts";
import { windowFunctionWithId } from "../../functions/windows.ts";
import type { FrameBound, Window, WindowCall } from "../logical/relation.ts";
import { fullOrderOf, treatsPeersAlike } from "../logical/windows.ts";
import type { Group } from "./aggregates.ts";
import { AggregateInput, aggregateInSpark, listed } from "./aggregates.ts";
import type { ExpressionWriter } from "./expressions.ts";
import type { Order, OrderTerm, SqlRows } from "./order.ts";
import { adding, ascendingTerm, keyOf, NO_ORDER, over, reversed, termsOf, withTotalOrder } from "./order.ts";
import { cannotMatch, cast, literal, ticksOf } from "./types.ts";

/** Spark adds an offset to a row's number in 32 bits. */
const MOST_OFFSET = 2 ** 30;

/** How far an end of a frame is from its row, in Spark SQL and roughly. */
interface Distance {
  readonly text: string;
  readonly size: number;
}

/** The order that a frame is measured along, and the distance of each end that has an offset. */
interface Scale {
  readonly terms: readonly OrderTerm[];
  readonly distances: readonly (Distance | undefined)[];
}

function countOf(what: string, count: Expression): number {
  const value = count.kind === "constant" && count.value !== null ? Number(count.value) : Infinity;
  if (Math.abs(value) <= MOST_OFFSET) return value;
  throw cannotMatch(`${what} with an offset that is null, no constant or beyond ${MOST_OFFSET}`);
}

function unevenRange(): SpillwayError {
  return cannotMatch("a range in months or years, or with an offset that is infinite or no constant");
}

/** In the key's own numbers, or for an interval in nanoseconds. */
function exactDistanceOf({ offset, distance }: FrameBound): { digits: bigint; scale: number } {
  if (offset === undefined) return { digits: 0n, scale: 0 };
  if (distance === undefined) throw unevenRange();
  if ("kind" in distance) {
    if (typeof distance.value !== "bigint") throw unevenRange();
    return { digits: distance.value, scale: scaleOf(distance.type) };
  }
  let digits = 0n;
  for (const [unit, { value, type }] of distance) {
    const nanos = unitNamed(unit)?.nanos;
    if (typeof value !== "bigint" || scaleOf(type) > 0 || nanos === undefined) throw unevenRange();
    digits += value * nanos;
  }
  return { digits, scale: 0 };
}

/** Spark moves a key in its own type, so that is made wide enough. */
function rangeScale(expressions: ExpressionWriter, { order, frame: { from, to } }: WindowCall): Scale {
  const [term] = termsOf(expressions, order);
  const { type } = order[0].column;
  const ends = [from, to];
  if (type.kind === "float") {
    const moved = ((from.key ?? to.key) as Expression).type;
    const distances = ends.map(({ offset, distance, key }) => {
      if (offset === undefined) return undefined;
      const known =
        distance && "kind" in distance && isDeepStrictEqual(key?.type, moved) ? distance : undefined;
      const size = known ? Number(known.value) / 10 ** scaleOf(known.type) : Infinity;
      if (!known || size === Infinity) throw unevenRange();
      return { text: cast(literal(known.type, known.value), moved), size };
    });
    return { terms: [{ ...term, name: cast(term.name, moved) }], distances };
  }
  const exact = ends.map(exactDistanceOf);
  const scale = Math.max(scaleOf(type), ...exact.map((own) => own.scale));
  const isNumber = isExactNumber(type);
  const digits = exact.map((own) => String(own.digits).length - own.scale);
  if (Math.max(isNumber ? wholeDigitsOf(type) : 0, ...digits) + scale >= MAX_DECIMAL_PRECISION)
    throw cannotMatch(`a range of ${MAX_DECIMAL_PRECISION} digits`, "Cast its key to a smaller decimal");
  const key =
    isNumber || type.kind === "null"
      ? term.name
      : `${cast(ticksOf(term.name, type), decimalOf(19, 0))} * ${tickOf(type)}BD`;
  const texts = exact.map((own) => decimalText(own.digits, own.scale));
  return {
    terms: [{ ...term, name: cast(key, decimalOf(MAX_DECIMAL_PRECISION, scale)) }],
    distances: texts.map((text, end) => ends[end].offset && { text: `${text}BD`, size: Number(text) }),
  };
}

/** The OVER clause of a call that reads its frame. */
function framed(
  expressions: ExpressionWriter,
  window: WindowCall,
  { rows, keys, order }: Omit<Group, "over">,
): string {
  const { unit, from, to, exclude } = window.frame;
  if (exclude) throw cannotMatch("a frame with EXCLUDE");
  const peers = termsOf(expressions, window.order);
  const ends = [from, to];
  const hasOffset = ends.some(({ offset }) => offset);
  const counts = (): Scale["distances"] =>
    ends
      .map(({ offset }) => offset && countOf("a frame", offset))
      .map((size) => (size === undefined ? undefined : { text: String(size), size }));
  const { terms, distances }: Scale =
    unit === "rows" || !hasOffset
      ? { terms: unit === "rows" ? order.terms : peers, distances: counts() }
      : unit === "range"
        ? rangeScale(expressions, window)
        : { terms: [ascendingTerm(rows.columnFor(`dense_rank()${over(keys, peers)}`))], distances: counts() };
  const [start, end] = ends.map(({ kind }, place) => {
    const distance = distances[place]?.size ?? Infinity;
    return kind === "current row" ? 0 : kind === "preceding" ? -distance : distance;
  });
  if (start > end) throw cannotMatch("a frame that ends before it starts");
  // Spark computes a shrinking frame anew for each row, and a growing one as it goes.
  const isTurned = end === Infinity && start > -Infinity;
  const bounds = ends.map(({ kind }, place) =>
    kind === "current row"
      ? "CURRENT ROW"
      : `${distances[place]?.text ?? "UNBOUNDED"} ${(kind === "preceding") === isTurned ? "FOLLOWING" : "PRECEDING"}`,
  );
  const between = (isTurned ? bounds.reverse() : bounds).join(" AND ");
  return over(
    keys,
    isTurned ? reversed(terms) : terms,
    ` ${unit === "rows" ? "ROWS" : "RANGE"} BETWEEN ${between}`,
  );
}

function callInSpark(
  expressions: ExpressionWriter,
  window: WindowCall,
  rows: AggregateInput,
  ties: Order,
): string {
  const { call, frame } = window;
  const keys = window.partition.map((key) => keyOf(expressions, key));
  const terms = [...termsOf(expressions, window.order), ...(treatsPeersAlike(window) ? [] : ties.terms)];
  const group = { rows, keys, order: { terms, isSorted: ties.isSorted || window.order.length > 0 } };
  if (!("inputs" in call))
    return aggregateInSpark(expressions, call, { ...group, over: framed(expressions, window, group) });
  const { spark, usesFrame, names } = windowFunctionWithId(call.function);
  const inputs = call.inputs.map(expressions.of);
  const clause = usesFrame ? framed(expressions, window, group) : over(keys, terms);
  const place = (): string =>
    rows.place(keys, terms, call.ignoresNulls ? `${inputs[0]} IS NOT NULL` : undefined);
  const spelt =
    typeof spark === "string"
      ? `${spark}()${clause}`
      : spark({
          inputs,
          over: clause,
          ignoresNulls: call.ignoresNulls,
          isAlike:
            frame.from.kind === "preceding" && !frame.from.offset && call.inputs.at(1)?.kind === "constant",
          countAt: (input) => countOf(names[0], call.inputs[input]),
          place,
          listed: () => listed(inputs[0], place(), clause),
        });
  if (spelt === undefined) throw cannotMatch(`${names[0]} with these arguments`);
  return cast(spelt, call.result.type);
}

export function seesTies({ calls }: Window): boolean {
  return calls.some((call) => call.tieBreaker === undefined && !treatsPeersAlike(call));
}

export function keepsOrder({ calls }: Window): boolean {
  return calls.every((call) => call.partition.length + fullOrderOf(call).length === 0);
}

/** @param orderOf gives the order that a tie-breaker stands for */
export function windowed(
  expressions: ExpressionWriter,
  relation: Window,
  input: SqlRows,
  orderOf: (ordinal: Column) => Order,
): SqlRows {
  const { sql, order } = seesTies(relation) ? withTotalOrder(expressions, input) : input;
  const rows = new AggregateInput(expressions, sql);
  const results = relation.calls.map((window) => {
    const value = callInSpark(
      expressions,
      window,
      rows,
      window.tieBreaker ? orderOf(window.tieBreaker) : order,
    );
    return `${value} AS ${expressions.nameOf(window.call.result)}`;
  });
  return {
    sql: adding(rows.sql, results),
    order: keepsOrder(relation) ? { ...order, isAsRead: false } : NO_ORDER,
  };
}
