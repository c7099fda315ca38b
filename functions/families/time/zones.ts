// Between instants and what a zone's clocks show. All else about a zone is done on the wall clock, by the functions of UTC.

import { instantType } from "../../../columns/precise-date.ts";
import type { DataType } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/nearest-name.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { PERIOD_DAY } from "../../../kernels/layout/calendar.ts";
import { defineByRow, Fault, readNumber, readText } from "../../by-row.ts";
import { attempting, castTo } from "../../casts/cast.ts";
import { NUMBER_MOMENT } from "../../casts/times.ts";
import { describe, inTemplate } from "../../describe.ts";
import type { Expression } from "../../expression.ts";
import type { Vector } from "../../operation.ts";
import { callOf, defineOperation } from "../../operation.ts";
import { asText, constantText } from "../../scalar/inputs.ts";
import { multipleOf, SUM_MULTIPLES } from "../../scalar/time.ts";
import { asTimestamp } from "../../scalar/time-inputs.ts";
import { DAY, namedZoneOf, SECOND, type TimeUnit, tickOf } from "../../scalar/time-units.ts";
import { literalOf } from "../../types/constants.ts";
import { INT64 } from "../../types/exact-types.ts";
import { widen } from "../../types/widen.ts";
import { asMoment, method, unitFor } from "./inputs.ts";
import type { Zone } from "./zone-data.ts";
import { offsetOfWallClock, zoneNamed } from "./zone-data.ts";

function offsetOf(zone: Zone, isWallClock: boolean, seconds: number, preferred: number | undefined): number {
  return isWallClock ? offsetOfWallClock(zone, seconds, preferred) : zone.offsetAt(seconds);
}

/** Its inputs are seconds since 1970, and perhaps a preferred offset. */
const OFFSET = defineOperation<{ readonly name: string; readonly isWallClock: boolean }>({
  name: "zoneOffset",
  spark: ({ detail: { name, isWallClock } }, { inputs: [time, given], text, sharing }) => {
    const zone = zoneNamed(name);
    if (!zone?.id) return `${time} * 0 + ${zone?.offsetAt(0)}`;
    const id = text(zone.id);
    const at = (seconds: string): string =>
      `(unix_seconds(from_utc_timestamp(timestamp_seconds(${seconds}), ${id})) - (${seconds}))`;
    if (!isWallClock) return at(time);
    // As `offsetOfWallClock` does. Spark's own takes the earlier of a time that clocks show twice.
    const ifRight = (offset: string): string =>
      `WHEN ${at(`${time} - ${offset}`)} = ${offset} THEN ${offset}`;
    return sharing(
      at(`${time} + ${DAY / SECOND}`),
      (later) =>
        `CASE ${given ? ifRight(given) : ""} ${ifRight(later)} ELSE ${at(`${time} - ${DAY / SECOND}`)} END`,
    );
  },
  run({ machine, to, inputs: [from, preferred], detail: { name, isWallClock }, rows }) {
    const zone = zoneNamed(name);
    if (!zone) return;
    const wordsOf = ({ values }: Vector): Int32Array => new Int32Array(machine.view.buffer, values, 2 * rows);
    const [seconds, offsets, wanted] = [wordsOf(from), wordsOf(to), preferred && wordsOf(preferred)];
    const valid = from.validity === 0 ? undefined : machine.bytes(from.validity, rows);
    for (let row = 0, at = 0; row < rows; row++, at += 2) {
      // The value of a null is arbitrary, and its year not worth a search.
      const offset =
        valid?.[row] === 0
          ? 0
          : offsetOf(zone, isWallClock, seconds[at + 1] * 2 ** 32 + (seconds[at] >>> 0), wanted?.[at]);
      offsets[at] = offset;
      offsets[at + 1] = offset >> 31;
    }
  },
});

const OFFSET_BY_NAME = defineByRow<[string, number, number | undefined], boolean>(
  "offsetByName",
  [readText, readNumber, readNumber],
  (isWallClock) => (name, seconds, preferred) => {
    const zone = zoneNamed(name);
    return zone ? offsetOf(zone, isWallClock, seconds, preferred) : Fault.MALFORMED;
  },
);
// For try_strptime().
attempting(OFFSET_BY_NAME);
attempting(SUM_MULTIPLES);

const UTC = literalOf("UTC");

/** The seconds that a zone is ahead of UTC, at an instant or at a time on its clocks. */
function offsetAt(
  moment: Expression,
  zone: Expression,
  isWallClock: boolean,
  preferred?: Expression,
): Expression {
  const detail = { part: PERIOD_DAY, step: SECOND / tickOf(moment.type) };
  const inputs = [
    callOf(NUMBER_MOMENT, INT64, [moment], { detail, template: "$0" }),
    ...(preferred ? [preferred] : []),
  ];
  const name = zone.kind === "constant" ? constantText(zone) : undefined;
  if (name === undefined)
    return callOf(OFFSET_BY_NAME, INT64, [zone, ...inputs], {
      detail: isWallClock,
      mayFail: true,
      template: "timezone($0, $1)",
    });
  if (name === "UTC") return multipleOf(moment, 0n);
  if (zoneNamed(name))
    return callOf(OFFSET, INT64, inputs, { detail: { name, isWallClock }, template: "timezone($0)" });
  const suggestion = suggestName(
    name,
    Intl.supportedValuesOf("timeZone"),
    'Use an IANA name, such as "Europe/Berlin".',
  );
  throw new SpillwayError("INVALID_QUERY", `There is no time zone "${name}".${suggestion}`);
}

function moved(
  moment: Expression,
  offset: Expression,
  sign: bigint,
  zone: Expression,
  timezone?: string,
): Expression {
  const unit = moment.type.kind === "timestamp" ? moment.type.unit : "us";
  return callOf(SUM_MULTIPLES, { kind: "timestamp", unit, ...(timezone && { timezone }) }, [moment, offset], {
    detail: [1n, (sign * SECOND) / tickOf(moment.type)],
    mayFail: true,
    template: `atTimeZone($0, ${inTemplate(describe(zone))})`,
  });
}

export function ownZoneOf({ type }: Expression): Expression | undefined {
  const name = namedZoneOf(type);
  return name === undefined ? undefined : literalOf(name);
}

/** The seconds that a value's own zone is ahead of UTC. */
export function ownOffsetOf(point: Expression): Expression {
  const zone = ownZoneOf(point);
  return zone ? offsetAt(point, zone, false) : multipleOf(point, 0n);
}

/** What the clocks of a zone, by default its own, show at an instant. */
export function wallClockOf(instant: Expression, zone = ownZoneOf(instant)): Expression {
  return zone ? moved(instant, offsetAt(instant, zone, false), 1n, zone) : instant;
}

/** The instant at which the clocks of a zone show a time, as a timestamp in `timezone`. */
export function instantOf(
  time: Expression,
  zone: Expression,
  timezone = "UTC",
  preferred?: Expression,
): Expression {
  return moved(time, offsetAt(time, zone, true, preferred), -1n, zone, timezone);
}

/** Moves a timestamp on the clocks of a zone. With `keepsOffset`, a time that they show twice is on the side that it came from. */
export function byWallClock(
  instant: Expression,
  move: (time: Expression) => Expression,
  keepsOffset: boolean,
  zone = ownZoneOf(instant) ?? UTC,
): Expression {
  const preferred = keepsOffset ? offsetAt(instant, zone, false) : undefined;
  return instantOf(move(wallClockOf(instant, zone)), zone, namedZoneOf(instant.type), preferred);
}

/** Days and months keep the time on the clock, however many hours they then have. */
export function addInZone(instant: Expression, count: Expression, { name, months }: TimeUnit): Expression {
  const later = byWallClock(
    instant,
    (time) => method("addInterval", time, count, name),
    months === undefined,
  );
  return months === undefined ? later : method("when", method("eq", count, 0), instant, later);
}

/** Timestamps whose units in UTC lie as far apart as these do in the first zone among them. */
export function countedInZone(sides: readonly Expression[], unit?: TimeUnit): Expression[] {
  const zone = sides.map(ownZoneOf).find(Boolean);
  return sides.map((side) => {
    if (!zone || side.type.kind !== "timestamp" || !side.type.timezone) return side;
    if (!unit || unit.period !== undefined) return wallClockOf(side, zone);
    // The hours of a zone such as India's do not start with those of UTC.
    return unit.name === "hour"
      ? byWallClock(side, (time) => method("truncate", time, "hour"), true, zone)
      : side;
  });
}

export function atTimeZone(what: string, given: Expression, name: Expression): Expression {
  const point = asMoment(what, given);
  const moment =
    given.type.kind === "string" ? widen(point, instantType(unitFor([point]))) : asTimestamp(what, point);
  const isInstant = moment.type.kind === "timestamp" && moment.type.timezone;
  return (isInstant ? wallClockOf : instantOf)(moment, asText(what, name));
}

/** For a literal such as '2026-03-04 05:06 Europe/Berlin'. Unset if there is no such zone. */
export function instantSpelt(time: string, zone: string, type: DataType): Expression | undefined {
  return zoneNamed(zone) && instantOf(castTo(literalOf(time), type), literalOf(zone));
}
