// Dates, times and decimals as text, and back. ISO 8601 is done by arithmetic, since a column holds times far outside
// the range of a Date.

export const SECONDS_PER_DAY = 86_400n;
/** The calendar repeats after an era, which brings any year into the range of a Date. */
const YEARS_PER_ERA = 400;
const DAYS_PER_ERA = 146_097;
/** From 0000-03-01. In years that begin with March, the leap day comes last. */
const DAYS_TO_1970 = 719_468;

function twoDigits(value: number): string {
  return value < 10 ? `0${value}` : `${value}`;
}

/** Outside 0 to 9999, a sign and at least six digits, as in `Date.prototype.toISOString`. */
function yearText(year: number): string {
  if (year >= 0 && year <= 9999) return String(year).padStart(4, "0");
  return (year < 0 ? "-" : "+") + String(Math.abs(year)).padStart(6, "0");
}

export function dateText(daysSince1970: number): string {
  const days = daysSince1970 + DAYS_TO_1970;
  const era = Math.floor(days / DAYS_PER_ERA);
  const dayOfEra = days - era * DAYS_PER_ERA;
  const century = Math.min(Math.floor(dayOfEra / 36_524), 3);
  const dayOfCentury = dayOfEra - century * 36_524;
  const dayOfCycle = dayOfCentury % 1461;
  const yearOfCycle = Math.min(Math.floor(dayOfCycle / 365), 3);
  const dayOfYear = dayOfCycle - yearOfCycle * 365;
  // From March on, every five months have 153 days.
  const monthsSinceMarch = Math.floor((5 * dayOfYear + 2) / 153);
  const day = dayOfYear - Math.floor((153 * monthsSinceMarch + 2) / 5) + 1;
  const month = ((monthsSinceMarch + 2) % 12) + 1;
  const year = era * YEARS_PER_ERA + century * 100 + Math.floor(dayOfCentury / 1461) * 4 + yearOfCycle;
  return `${yearText(month <= 2 ? year + 1 : year)}-${twoDigits(month)}-${twoDigits(day)}`;
}

export function floorDivide(dividend: bigint, divisor: bigint): bigint {
  return (dividend < 0n ? dividend - divisor + 1n : dividend) / divisor;
}

/** For ticks of a second with `fractionDigits` decimal places, all of which are written. */
export function timestampFormatter(fractionDigits: number): (ticks: bigint) => string {
  const ticksPerSecond = 10 ** fractionDigits;
  const ticksPerDay = SECONDS_PER_DAY * BigInt(ticksPerSecond);
  return (ticks) => {
    const days = floorDivide(ticks, ticksPerDay);
    const ticksOfDay = Number(ticks - days * ticksPerDay);
    const seconds = Math.floor(ticksOfDay / ticksPerSecond);
    const hour = twoDigits(Math.floor(seconds / 3600));
    const minute = twoDigits(Math.floor(seconds / 60) % 60);
    const fraction = String(ticksOfDay - seconds * ticksPerSecond).padStart(fractionDigits, "0");
    const second = twoDigits(seconds % 60) + (fractionDigits > 0 ? `.${fraction}` : "");
    return `${dateText(Number(days))}T${hour}:${minute}:${second}Z`;
  };
}

const MAX_LISTED_SCALE = 3;
/** A power of two. */
export const REMEMBERED_TEXTS = 8192;

export function decimalText(unscaled: number | bigint, scale: number): string {
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, "0");
  return `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Dates, rates and quantities repeat, so the last text for each pattern of low bits is worth keeping. */
export function remembering(format: (value: number) => string): (value: number) => string {
  let values: Int32Array | undefined;
  let texts: string[] = [];
  let calls = 0;
  return (value) => {
    if (values === undefined) {
      // A short result, which may be very wide, would not repay the tables.
      if (++calls < REMEMBERED_TEXTS) return format(value);
      values = new Int32Array(REMEMBERED_TEXTS);
      texts = new Array<string>(REMEMBERED_TEXTS).fill(format(0));
    }
    const slot = value & (REMEMBERED_TEXTS - 1);
    if (values[slot] !== value) {
      values[slot] = value;
      texts[slot] = format(value);
    }
    return texts[slot];
  };
}

const paddedLists = new Map<string, readonly string[]>();

/** Every number of that many digits, after the prefix. All columns share one list. */
function paddedNumbers(prefix: string, digits: number): readonly string[] {
  const list =
    paddedLists.get(prefix + digits) ??
    Array.from({ length: 10 ** digits }, (_, number) => prefix + String(number).padStart(digits, "0"));
  paddedLists.set(prefix + digits, list);
  return list;
}

/** Money has few decimal places, and looking digits up is quicker than converting a number. For 32 bits. */
export function smallDecimalFormatter(scale: number): (unscaled: number) => string {
  if (scale === 0 || scale > MAX_LISTED_SCALE) return (unscaled) => decimalText(unscaled, scale);
  const one = 10 ** scale;
  const fractions = paddedNumbers(".", scale);
  const groups = paddedNumbers("", 3);
  return (unscaled) => {
    const size = Math.abs(unscaled);
    const whole = (size / one) | 0;
    const thousands = (whole / 1000) | 0;
    const start = thousands === 0 ? String(whole) : thousands + groups[whole - thousands * 1000];
    const text = start + fractions[size - whole * one];
    return unscaled < 0 ? `-${text}` : text;
  };
}

// The inverse of what `rows()` gives as strings. Each is unset for text that it could not keep exactly.

const DECIMAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const DATE = /^(\d{4}|[+-]\d{6,12})-(\d\d)-(\d\d)$/;
const CLOCK = /^(\d\d):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?$/;
const TIMESTAMP = /^([+-]?\d+-\d\d-\d\d)(?:[T ]([\d:.]+) ?(?:Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/i;
const CLOCK_DURATION = /^(-?)(\d+)(:\d\d:\d\d(?:\.\d+)?)$/;
const DURATION = /^(-?)PT([\d.]+)S$/;
export const MS_PER_DAY = 86_400_000;

/** The number times ten to the `scale`. */
export function scaledFromText(text: string, scale: number): bigint | undefined {
  const [, sign, whole = "", fraction = "", exponent = "0"] = DECIMAL.exec(text) ?? [];
  const digits = whole + fraction;
  if (digits === "") return undefined;
  const shift = scale - fraction.length + Number(exponent);
  if (shift >= 0) return BigInt(sign + digits + "0".repeat(shift));
  return /[1-9]/.test(digits.slice(shift)) ? undefined : BigInt(`${sign}0${digits.slice(0, shift)}`);
}

export function daysFromText(text: string): number | undefined {
  const [, year, month, day] = DATE.exec(text) ?? [];
  if (year === undefined) return undefined;
  const eras = Math.floor(Number(year) / YEARS_PER_ERA) - 1;
  const inEra = Date.UTC(Number(year) - eras * YEARS_PER_ERA, Number(month) - 1, Number(day));
  const days = inEra / MS_PER_DAY + eras * DAYS_PER_ERA;
  // Date.UTC turns February 30 into a day of March.
  return dateText(days).endsWith(text.slice(-"MM-DD".length)) ? days : undefined;
}

/** Ticks since midnight, of a second with `digits` decimal places. */
export function timeFromText(text: string, digits: number): bigint | undefined {
  const [, hour, minute, second = "0", fraction = ""] = CLOCK.exec(text) ?? [];
  if (hour === undefined) return undefined;
  const seconds = Number(hour) * 3600 + Number(minute) * 60 + Number(second);
  const isInDay =
    seconds < SECONDS_PER_DAY || (BigInt(seconds) === SECONDS_PER_DAY && Number(fraction) === 0);
  return isInDay ? scaledFromText(`${seconds}.${fraction}`, digits) : undefined;
}

/** Without a zone it is in UTC. */
export function timestampFromText(text: string, digits: number): bigint | undefined {
  const [, date = "", clock = "00:00", sign, hours = "0", minutes = "0"] = TIMESTAMP.exec(text) ?? [];
  const days = daysFromText(date);
  const ticks = timeFromText(clock, digits);
  if (days === undefined || ticks === undefined) return undefined;
  const ahead = (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
  return (BigInt(days) * SECONDS_PER_DAY - BigInt(ahead)) * BigInt(10 ** digits) + ticks;
}

/** As rows have it, "PT1.5S", or as files do, "0:00:01.5". */
export function durationFromText(text: string, digits: number): bigint | undefined {
  const [, minus, hours, rest] = CLOCK_DURATION.exec(text) ?? [];
  const withinHour = rest === undefined ? undefined : timeFromText(`00${rest}`, digits);
  if (withinHour !== undefined)
    return (minus ? -1n : 1n) * (BigInt(hours) * 3600n * 10n ** BigInt(digits) + withinHour);
  const [, sign, seconds] = DURATION.exec(text) ?? [];
  return seconds === undefined ? undefined : scaledFromText(sign + seconds, digits);
}

export function uuidFromText(text: string): Uint8Array | undefined {
  const isUuid = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
  return isUuid ? Buffer.from(text.replaceAll("-", ""), "hex") : undefined;
}
