// What the binders of this family share.

import { ABSENT, COUNT_SIZE } from "../../../kernels/layout/batch.ts";
import type { Expression } from "../../expression.ts";
import { foldConstants } from "../../fold.ts";
import { wrongType } from "../../operation.ts";
import { asPointInTime } from "../../scalar/inputs.ts";
import { multipleOf } from "../../scalar/time.ts";
import { isMoment } from "../../types/exact-types.ts";
import { widen } from "../../types/widen.ts";

/** A date or a timestamp. */
export function asMoment(what: string, given: Expression): Expression {
  const input = asPointInTime(what, given);
  if (isMoment(input.type)) return input;
  throw wrongType(what, "a date or a timestamp", given);
}

/** Microseconds, unless one of them has nanoseconds. */
export function unitFor(points: readonly Expression[]): "us" | "ns" {
  return points.some(({ type }) => "unit" in type && type.unit === "ns") ? "ns" : "us";
}

/** As a timestamp of that unit, in its own zone. A time is one of 1 January 1970. */
export function inUnit(point: Expression, unit: "s" | "ms" | "us" | "ns"): Expression {
  const { type } = point;
  if (type.kind !== "time") return widen(point, { ...type, kind: "timestamp", unit });
  return multipleOf(widen(point, { kind: "time", unit }), 1n, { kind: "timestamp", unit });
}

/** Two times, or two dates or timestamps, as timestamps of one unit. */
export function pairOfPoints(what: string, given: readonly Expression[]): Expression[] {
  const points = given.map((side) => asPointInTime(what, side));
  if (
    given.every(({ type }) => type.kind !== "null") &&
    isMoment(points[0].type) !== isMoment(points[1].type)
  )
    throw wrongType(
      what,
      isMoment(points[0].type) ? "a second date or timestamp" : "a second time",
      given[1],
    );
  return points.map((point) => inUnit(point, unitFor(points)));
}

/** The strings of a constant list. */
export function constantTexts(what: string, option: string, given: Expression): string[] {
  const list = foldConstants(given);
  const wrong = wrongType(what, `a constant string or a list of them for its ${option}`, given);
  if (
    list.kind !== "constant" ||
    list.type.kind !== "list" ||
    list.type.item.kind !== "string" ||
    !(list.value instanceof Uint8Array)
  )
    throw wrong;
  const bytes = Buffer.from(list.value);
  const texts: string[] = [];
  for (let at = COUNT_SIZE; at < bytes.length; ) {
    if (bytes[at] === ABSENT) throw wrong;
    const start = at + 1 + COUNT_SIZE;
    at = start + bytes.readUInt32LE(at + 1);
    texts.push(bytes.toString("utf8", start, at));
  }
  if (texts.length === 0) throw wrong;
  return texts;
}
