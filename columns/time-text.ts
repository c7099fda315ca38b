// ISO 8601 by arithmetic, since a column holds times far outside the range of a Date.

export const SECONDS_PER_DAY = 86_400n;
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
  const year = era * 400 + century * 100 + Math.floor(dayOfCentury / 1461) * 4 + yearOfCycle;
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
