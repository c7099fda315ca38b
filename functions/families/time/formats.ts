import * as calendar from "../../../kernels/layout/vectors.ts";
import { dateInSpark, numberOfDayInSpark } from "../../casts/cast.ts";
import { ifNoneNull, ticksIn } from "../../spark-spelling.ts";
import { DAY } from "../../types/time-units.ts";
// strftime and strptime. A format is compiled as kernels/families/time/layout.ts says.

import { instantType } from "../../../columns/precise-date.ts";
import type { DataType } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { kernelsOf } from "../../../generated/families/time-kernels.ts";
import * as layout from "../../../kernels/families/time/layout.ts";
import { total } from "../../../memory/sizes.ts";
import { attempting, castTo, withNullsForFaults } from "../../casts/cast.ts";
import { inTemplate } from "../../describe.ts";
import type { Expression } from "../../expression.ts";
import { foldConstants } from "../../fold.ts";
import { callOf, defineOperation, wrongType } from "../../operation.ts";
import { callOrFold } from "../../registry.ts";
import { asPointInTime, asText, constantText } from "../../scalar/inputs.ts";
import { constantOf } from "../../types/constants.ts";
import { STRING } from "../../types/exact-types.ts";
import { SECOND, TIMESTAMP, tickOf, unitNamed } from "../../types/time-units.ts";
import { constantTexts, inUnit } from "./inputs.ts";
import { instantOf, ownOffsetOf, wallClockOf } from "./zones.ts";

const NAMES =
  "January February March April May June July August September October November December Sunday Monday Tuesday Wednesday Thursday Friday Saturday";

/** Each letter's field and digits. */
// biome-ignore format: a table
const FIELDS: Readonly<Record<string, readonly [field: number, digits: number] | undefined>> = {
  Y: [layout.YEAR, 4], y: [layout.SHORT_YEAR, 2], m: [layout.MONTH, 2], d: [layout.DAY, 2], j: [layout.YEAR_DAY, 3],
  H: [layout.HOUR, 2], I: [layout.HOUR_OF_TWELVE, 2], M: [layout.MINUTE, 2], S: [layout.SECOND, 2], p: [layout.HALF_OF_DAY, 0],
  g: [layout.FRACTION, 3], f: [layout.FRACTION, 6], n: [layout.FRACTION, 9], z: [layout.OFFSET, 0], Z: [layout.ZONE_NAME, 0],
  w: [layout.WEEKDAY, 1], u: [layout.ISO_WEEKDAY, 1], U: [layout.SUNDAY_WEEK, 2], W: [layout.MONDAY_WEEK, 2],
  V: [layout.ISO_WEEK, 2], G: [layout.ISO_YEAR, 4], a: [layout.DAY_NAME, 3], A: [layout.DAY_NAME, 0],
  b: [layout.MONTH_NAME, 3], h: [layout.MONTH_NAME, 3], B: [layout.MONTH_NAME, 0],
};
const UNPADDED = "dmyHIMSj";
const SHORTHANDS: Readonly<Record<string, string | undefined>> = {
  "%c": "%Y-%m-%d %H:%M:%S",
  "%x": "%Y-%m-%d",
  "%F": "%Y-%m-%d",
  "%X": "%H:%M:%S",
  "%T": "%H:%M:%S",
};
/** Each row takes time in a format's length. */
const LONGEST_FORMAT = 4096;

type Piece = string | { readonly field: number; readonly digits: number; readonly isPadded: boolean };

function piecesOf(what: string, format: string): Piece[] {
  const refusal = (reason: string): SpillwayError =>
    new SpillwayError("INVALID_QUERY", `The format of ${what} ${reason}.`);
  if (format === "") throw refusal("is empty");
  if (format.length > LONGEST_FORMAT) throw refusal(`has over ${LONGEST_FORMAT} characters`);
  return (format.match(/%-?.?|[^%]+/gsu) ?? []).flatMap((written): Piece | Piece[] => {
    if (written === "%%") return "%";
    if (written[0] !== "%") return written;
    const longer = SHORTHANDS[written];
    if (longer) return piecesOf(what, longer);
    const isPadded = written[1] !== "-";
    const letter = written.slice(isPadded ? 1 : 2);
    const found = FIELDS[letter];
    if (found && (isPadded || UNPADDED.includes(letter)))
      return { field: found[0], digits: found[1], isPadded };
    throw refusal(
      `has "${written}", which stands for nothing. Write a date and a time as in '%Y-%m-%d %H:%M:%S', and a percent sign as %%`,
    );
  });
}

function compiled(pieces: readonly Piece[]): Uint8Array {
  const names = NAMES.split(" ").map((name) =>
    Buffer.from(name.padEnd(layout.NAME_SIZE - 1) + String.fromCharCode(name.length)),
  );
  const text = pieces.map((piece) =>
    typeof piece === "string" ? Buffer.from(piece) : Buffer.of(layout.FIELD, piece.field, piece.digits),
  );
  return Buffer.concat([...names, ...text]);
}

function unitIn(pieces: readonly Piece[]): "us" | "ns" {
  return pieces.some((piece) => typeof piece !== "string" && piece.digits === 9) ? "ns" : "us";
}

/** A bit for each. */
function fieldsIn(pieces: readonly Piece[]): number {
  return pieces.reduce((bits, piece) => (typeof piece === "string" ? bits : bits | (1 << piece.field)), 0);
}

/** As kernels/families/time/formats.ts writes it. `nanos` are those since midnight. */
function fieldInSpark(
  { field, digits }: Exclude<Piece, string>,
  date: string,
  nanos: string,
  offset: string,
): string {
  const seconds = `${nanos} DIV ${SECOND}`;
  if (field === layout.FRACTION) return `left(lpad(STRING(${nanos} % ${SECOND}), 9, '0'), ${digits})`;
  if (field === layout.HALF_OF_DAY) return `IF(${seconds} < ${12 * 3600}, 'AM', 'PM')`;
  if (field === layout.OFFSET)
    return `regexp_replace(printf('%s%02d:%02d:%02d', IF(${offset} < 0, '-', '+'), abs(${offset}) DIV 3600, abs(${offset}) DIV 60 % 60, abs(${offset}) % 60), '(:00)+(?!.)', '')`;
  if (field >= layout.MONTH_NAME) {
    const names = NAMES.split(" ").map((name) => `'${name.slice(0, digits || undefined)}'`);
    return `elt(${field === layout.DAY_NAME ? `${layout.FIRST_DAY_NAME} + dayofweek` : "month"}(${date}), ${names})`;
  }
  const ofDay = (part: number): string => numberOfDayInSpark(date, part);
  const number =
    {
      [layout.YEAR]: ofDay(calendar.PERIOD_YEAR),
      [layout.SHORT_YEAR]: `abs(year(${date})) % 100`,
      [layout.MONTH]: ofDay(calendar.MONTH_OF_YEAR),
      [layout.DAY]: ofDay(calendar.DAY_OF_MONTH),
      [layout.HOUR]: `${seconds} DIV 3600`,
      [layout.HOUR_OF_TWELVE]: `(${seconds} DIV 3600 + 11) % 12 + 1`,
      [layout.MINUTE]: `${seconds} DIV 60 % 60`,
      [layout.SECOND]: `${seconds} % 60`,
      [layout.YEAR_DAY]: ofDay(calendar.DAY_OF_YEAR),
      [layout.WEEKDAY]: ofDay(calendar.DAY_OF_WEEK),
      [layout.ISO_WEEKDAY]: ofDay(calendar.ISO_DAY_OF_WEEK),
      [layout.SUNDAY_WEEK]: `(dayofyear(${date}) + 7 - dayofweek(${date})) DIV 7`,
      [layout.MONDAY_WEEK]: `(dayofyear(${date}) + 6 - weekday(${date})) DIV 7`,
      [layout.ISO_WEEK]: ofDay(calendar.ISO_WEEK_OF_YEAR),
    }[field] ?? ofDay(calendar.PERIOD_ISO_YEAR);
  return `printf(IF(${number} < 0, '%d', '%${digits > 0 ? `0${digits}` : ""}d'), ${number})`;
}

const PRINT = defineOperation<{
  readonly perSecond: bigint;
  readonly length: number;
  readonly room: number;
  readonly pieces: readonly Piece[];
}>({
  name: "strftime",
  spark: (call, spark) => {
    const { perSecond, pieces } = call.detail;
    const [[ticks, offset], perDay] = [ticksIn(call, spark), perSecond * (DAY / SECOND)];
    const nanos = `(pmod(${ticks}, ${perDay}) * ${SECOND / perSecond})`;
    const text = spark.sharing(
      dateInSpark(call, perDay, spark),
      (date) =>
        `concat(${pieces.map((piece) => (typeof piece === "string" ? spark.text(piece) : fieldInSpark(piece, date, nanos, offset)))})`,
    );
    return ifNoneNull(spark, text);
  },
  run: ({
    machine,
    state,
    to,
    inputs: [from, offsets = from],
    detail: { perSecond, length, room },
    data,
    rows,
  }) =>
    kernelsOf(machine).printMoments(
      state,
      to.values,
      from.values,
      offsets.values,
      perSecond,
      data,
      length,
      room,
      rows,
    ),
});

const PARSE = defineOperation<{
  readonly perSecond: bigint;
  readonly length: number;
  readonly fields: number;
}>({
  name: "strptime",
  usesHeap: true,
  run: ({ machine, state, to, inputs: [from], detail: { perSecond, length, fields }, data, rows }) =>
    kernelsOf(machine).parseMoments(state, to.values, from.values, perSecond, data, length, fields, rows),
});
attempting(PARSE);

export function printed(what: string, given: Expression, format: string): Expression {
  const written = piecesOf(what, format);
  const point = asPointInTime(what, given, unitNamed(unitIn(written)));
  const moment = inUnit(
    point,
    point.type.kind === "timestamp" || point.type.kind === "time" ? point.type.unit : "s",
  );
  const zone = (point.type.kind === "timestamp" && point.type.timezone) || "";
  const pieces = written.map((piece) => {
    if (typeof piece === "string") return piece;
    return piece.field === layout.ZONE_NAME ? zone : { ...piece, digits: piece.isPadded ? piece.digits : 0 };
  });
  const data = compiled(pieces);
  const room = total(pieces, (piece) =>
    typeof piece === "string" ? Buffer.byteLength(piece) : layout.MOST_FIELD_BYTES,
  );
  const offsets = fieldsIn(pieces) & (1 << layout.OFFSET) ? [ownOffsetOf(moment)] : [];
  return callOf(PRINT, STRING, [wallClockOf(moment), ...offsets], {
    detail: { perSecond: SECOND / tickOf(moment.type), length: data.length, room, pieces },
    data,
    template: `strftime($0, ${inTemplate(JSON.stringify(format))})`,
  });
}

/** The format may come first. */
export function strftime(what: string, inputs: readonly Expression[]): Expression {
  const isFormat = (input: Expression): boolean => constantText(input)?.includes("%") === true;
  const isSwapped =
    !["string", "null"].includes(inputs[1].type.kind) || (isFormat(inputs[0]) && !isFormat(inputs[1]));
  const [moment, given] = isSwapped ? inputs.toReversed() : inputs;
  if (isNullConstant(given)) return constantOf(STRING, null);
  const format = constantText(given);
  if (format === undefined) throw wrongType(what, "a constant string for its format", given);
  return printed(what, moment, format);
}

function isNullConstant(input: Expression): boolean {
  const folded = foldConstants(input);
  return folded.kind === "constant" && folded.value === null;
}

/** The first format that fits counts. With `orNull`, text that fits none is null. */
export function strptime(what: string, [given, option]: readonly Expression[], orNull: boolean): Expression {
  const text = asText(what, given);
  if (isNullConstant(option)) return constantOf(TIMESTAMP, null);
  const only = constantText(option);
  const written = only === undefined ? constantTexts(what, "format", option) : [only];
  const formats = written.map((format) =>
    piecesOf(what, format.trim() || format).map((piece) =>
      typeof piece === "string" ? piece.replaceAll(/[ \t-\r]+/g, " ") : piece,
    ),
  );
  const unit = unitIn(formats.flat());
  const isZoned = fieldsIn(formats.flat()) & ((1 << layout.OFFSET) | (1 << layout.ZONE_NAME));
  const type: DataType = isZoned ? instantType(unit) : { kind: "timestamp", unit };
  const template = `strptime($0, ${inTemplate(JSON.stringify(only ?? written))})`;
  const attempts = formats.map((pieces, place) => {
    const [data, fields] = [compiled(pieces), fieldsIn(pieces)];
    const parsed = (to: DataType, perSecond: bigint): Expression =>
      callOf(PARSE, to, [text], {
        detail: { perSecond, length: data.length, fields },
        data,
        mayFail: perSecond > 0n,
        template,
      });
    const time = parsed(type, SECOND / tickOf(type));
    const goesByName = fields & (1 << layout.ZONE_NAME) && !(fields & (1 << layout.OFFSET));
    const moment = goesByName ? instantOf(time, parsed(STRING, 0n)) : time;
    return orNull || place < formats.length - 1 ? withNullsForFaults(moment, text) : moment;
  });
  return attempts.length === 1 ? attempts[0] : callOrFold("coalesce", ...attempts);
}

/** A date or a time is that on the clocks of a timestamp's own zone, and text has the offset too. */
export function castInZone(instant: Expression, type: DataType): Expression {
  const local = castTo(wallClockOf(instant), type);
  if (type.kind !== "string") return local;
  return callOrFold(
    "when",
    callOrFold("isNotNull", instant),
    callOrFold("concat", local, printed("cast()", instant, "%z")),
  );
}
