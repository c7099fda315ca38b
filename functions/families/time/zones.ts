// Between instants and what a zone's clocks show. All else about a zone is done on the wall clock, by the functions of UTC.

import { instantType } from "../../../columns/precise-date.ts";
import type { DataType } from "../../../columns/types.ts";
import { suggestName } from "../../../errors/messages.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { PERIOD_DAY } from "../../../kernels/layout/vectors.ts";
import { defineByRow, RowFault, readNumber, readText } from "../../by-row.ts";
import { attempting, castTo, NUMBER_MOMENT } from "../../casts/cast.ts";
import { describe, inTemplate } from "../../describe.ts";
import type { Expression } from "../../expression.ts";
import { callOf, defineOperation, type Vector } from "../../operation.ts";
import { callOrFold } from "../../registry.ts";
import { asText, asTimestamp, constantText } from "../../scalar/inputs.ts";
import { multipleOf, SUM_MULTIPLES } from "../../scalar/time.ts";
import { literalOf } from "../../types/constants.ts";
import { INT64 } from "../../types/exact-types.ts";
import { type CalendarUnit, DAY, namedZoneOf, SECOND, tickOf } from "../../types/time-units.ts";
import { widen } from "../../types/widen.ts";
import { asMoment, unitFor } from "./inputs.ts";

// The offsets of time zones, from the runtime's own data. Intl tells only the offset at one instant, and slowly, so
// each thread searches a year for its changes of clocks when a value first falls into it. Years past 2500 repeat
// earlier ones.

const DAY_SECONDS = 86_400;
/** No zone has changed its clocks twice in so many seconds. */
const PROBE = 2 ** 18;
/** About a year. */
const PERIOD = 2 ** 25;
/** Before this, every zone has its local mean time. */
const FIRST = Date.UTC(1800, 0) / 1000;
/** From here on, zones follow yearly rules, which repeat with the calendar every 400 years. */
const RULED = Date.UTC(2100, 0) / 1000;
const ERA = 146_097 * DAY_SECONDS;

const OFFSET_TEXT = /(?:^|UTC|GMT)([+−-])(\d\d?)(?::?([0-5]\d))?(?::([0-5]\d))?$/i;

/** Instants and offsets are in seconds. */
interface Zone {
  /** Its name as the zone database spells it. Unset for a fixed offset. */
  readonly id?: string;
  offsetAt(instant: number): number;
}

function offsetIn(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = OFFSET_TEXT.exec(text) ?? [];
  return (sign === "+" ? 1 : -1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) || 0;
}

class NamedZone implements Zone {
  readonly #format: Intl.DateTimeFormat;
  /** For each period, its first offset, and then each change's instant and offset. */
  readonly #periods: (Float64Array | undefined)[] = Array.from({
    length: (RULED + ERA - FIRST) / PERIOD + 1,
  });

  constructor(timeZone: string) {
    this.#format = new Intl.DateTimeFormat("en-US", {
      timeZone,
      timeZoneName: "longOffset",
      year: "numeric",
    });
  }

  get id(): string {
    return this.#format.resolvedOptions().timeZone;
  }

  offsetAt(given: number): number {
    const instant = given < RULED ? Math.max(given, FIRST) : RULED + ((given - RULED) % ERA);
    const index = Math.floor((instant - FIRST) / PERIOD);
    const changes = this.#periods[index] ?? this.#search(index);
    let at = 0;
    while (at + 1 < changes.length && changes[at + 1] <= instant) at += 2;
    return changes[at];
  }

  #search(index: number): Float64Array {
    const ask = (instant: number): number => offsetIn(this.#format.format(instant * 1000));
    const start = FIRST + index * PERIOD;
    const changes = [ask(start)];
    for (let probe = start; probe < start + PERIOD; probe += PROBE) {
      const [before, after] = [changes[changes.length - 1], ask(probe + PROBE)];
      if (after === before) continue;
      let last = probe;
      for (let step = PROBE / 2; step >= 1; step /= 2) if (ask(last + step) === before) last += step;
      changes.push(last + 1, after);
    }
    this.#periods[index] = Float64Array.from(changes);
    return this.#periods[index];
  }
}

/** Unknown names are kept too: Intl is slow to refuse one, and a log may have it in every row. */
const known = new Map<string, Zone | undefined>();
/** More than there are zones. */
const MOST_NAMES = 2048;
const LONGEST_NAME = 64;

/** An IANA name in any case, or an offset such as `+05:30` or `UTC-3`. */
function zoneNamed(name: string): Zone | undefined {
  if (OFFSET_TEXT.exec(name)?.index === 0) {
    const offset = offsetIn(name);
    return Math.abs(offset) < DAY_SECONDS ? { offsetAt: () => offset } : undefined;
  }
  if (name.length > LONGEST_NAME) return undefined;
  if (known.size >= MOST_NAMES) known.clear();
  const key = name.toLowerCase();
  try {
    if (!known.has(key)) known.set(key, new NamedZone(name));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    known.set(key, undefined);
  }
  return known.get(key);
}

/**
 * The offset at which the zone's clocks show a time. As in DuckDB, a time that they show twice is the later one, and
 * one that they skip has the offset from before. `preferred` wins wherever it is right.
 */
function offsetOfWallClock(zone: Zone, time: number, preferred = zone.offsetAt(time + DAY_SECONDS)): number {
  if (zone.offsetAt(time - preferred) === preferred) return preferred;
  const later = zone.offsetAt(time + DAY_SECONDS);
  return zone.offsetAt(time - later) === later ? later : zone.offsetAt(time - DAY_SECONDS);
}

function offsetOf(zone: Zone, isWallClock: boolean, seconds: number, preferred: number | undefined): number {
  return isWallClock ? offsetOfWallClock(zone, seconds, preferred) : zone.offsetAt(seconds);
}

// Expressions of those offsets.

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
    return zone ? offsetOf(zone, isWallClock, seconds, preferred) : RowFault.MALFORMED;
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
export function addInZone(
  instant: Expression,
  count: Expression,
  { name, months }: CalendarUnit,
): Expression {
  const later = byWallClock(
    instant,
    (time) => callOrFold("addInterval", time, count, name),
    months === undefined,
  );
  return months === undefined ? later : callOrFold("when", callOrFold("eq", count, 0), instant, later);
}

/** Timestamps whose units in UTC lie as far apart as these do in the first zone among them. */
export function countedInZone(sides: readonly Expression[], unit?: CalendarUnit): Expression[] {
  const zone = sides.map(ownZoneOf).find(Boolean);
  return sides.map((side) => {
    if (!zone || side.type.kind !== "timestamp" || !side.type.timezone) return side;
    if (!unit || unit.period !== undefined) return wallClockOf(side, zone);
    // The hours of a zone such as India's do not start with those of UTC.
    return unit.name === "hour"
      ? byWallClock(side, (time) => callOrFold("truncate", time, "hour"), true, zone)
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
