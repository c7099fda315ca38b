import { dateText } from "./time-text.ts";

// The inverse of what `rows()` gives as strings. Each is unset for text that it could not keep exactly.

const DECIMAL = /^([+-]?)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;
const DATE = /^(\d{4}|[+-]\d{6,12})-(\d\d)-(\d\d)$/;
const CLOCK = /^(\d\d):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?$/;
const TIMESTAMP = /^([+-]?\d+-\d\d-\d\d)(?:[T ]([\d:.]+) ?(?:Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/i;
const CLOCK_DURATION = /^(-?)(\d+)(:\d\d:\d\d(?:\.\d+)?)$/;
const DURATION = /^(-?)PT([\d.]+)S$/;
const SECONDS_PER_DAY = 86_400;
export const MS_PER_DAY = 1000 * SECONDS_PER_DAY;
/** The calendar repeats after this long, which brings any year into the range of a Date. */
const ERA = { years: 400, days: 146_097 };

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
  const eras = Math.floor(Number(year) / ERA.years) - 1;
  const inEra = Date.UTC(Number(year) - eras * ERA.years, Number(month) - 1, Number(day));
  const days = inEra / MS_PER_DAY + eras * ERA.days;
  // Date.UTC turns February 30 into a day of March.
  return dateText(days).endsWith(text.slice(-"MM-DD".length)) ? days : undefined;
}

/** Ticks since midnight, of a second with `digits` decimal places. */
export function timeFromText(text: string, digits: number): bigint | undefined {
  const [, hour, minute, second = "0", fraction = ""] = CLOCK.exec(text) ?? [];
  if (hour === undefined) return undefined;
  const seconds = Number(hour) * 3600 + Number(minute) * 60 + Number(second);
  const isInDay = seconds < SECONDS_PER_DAY || (seconds === SECONDS_PER_DAY && Number(fraction) === 0);
  return isInDay ? scaledFromText(`${seconds}.${fraction}`, digits) : undefined;
}

/** Without a zone it is in UTC. */
export function timestampFromText(text: string, digits: number): bigint | undefined {
  const [, date = "", clock = "00:00", sign, hours = "0", minutes = "0"] = TIMESTAMP.exec(text) ?? [];
  const days = daysFromText(date);
  const ticks = timeFromText(clock, digits);
  if (days === undefined || ticks === undefined) return undefined;
  const ahead = (sign === "-" ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
  return (BigInt(days) * BigInt(SECONDS_PER_DAY) - BigInt(ahead)) * BigInt(10 ** digits) + ticks;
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
