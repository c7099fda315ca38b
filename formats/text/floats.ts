// Reads the floats whose digits are too many for the kernels to decide on, and tells whether a float keeps a number
// as it was written.

/** As many as tell any two floats apart. */
const ALL_DIGITS = 17;
/** Smaller floats have fewer digits. */
const LEAST_NORMAL = 2 ** -1022;
/** The most that JavaScript prints. */
const MOST_PRINTED_DIGITS = 100;

/** The digits from the first to the last that is not zero. */
function significantDigits(number: string): string {
  const digits = number.replace(/e.*/i, "").replace(".", "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return digits.slice(0, end).replace(/^[-+]?0*/, "");
}

/** Whether the digits are those of the float, rounded to `length`. C takes a tie down as well as up. */
function printsAs(value: number, length: number, digits: string): boolean {
  if (length > MOST_PRINTED_DIGITS) return false;
  const exact = significantDigits(value.toPrecision(MOST_PRINTED_DIGITS));
  return (
    significantDigits(value.toPrecision(length)) === digits || exact === `${digits.padEnd(length, "0")}5`
  );
}

/**
 * For the well-formed numbers that the kernels leave undecided. One survives if its float64 prints as the same
 * number: with the fewest digits, with 17 as in C, or with any number of them before an exponent. Only floats are
 * written with 17 digits and an exponent, so there the last may be off, as some printers have it.
 */
export function readFloat(text: string): { value: number; survives: boolean } {
  const value = Number(text);
  if (!Number.isFinite(value)) return { value, survives: false };
  const digits = significantDigits(text);
  const isScientific = /e/i.test(text);
  const survives =
    significantDigits(String(value)) === digits ||
    (isScientific && digits.length === ALL_DIGITS && Math.abs(value) >= LEAST_NORMAL) ||
    printsAs(value, isScientific ? digits.length : ALL_DIGITS, digits);
  return { value, survives };
}

/** Rounding to 64 bits first can land just between two float32s, where the text itself does not lie. */
export function readFloat32(text: string): number {
  const value = Number(text);
  const [inner, outer] = [1 - Number.EPSILON, 1 + Number.EPSILON].map((nudge) => Math.fround(value * nudge));
  if (inner === outer) return inner;
  const [written, exact] = [text, value.toExponential(100)].map(significantDigits);
  if (written === exact || value !== (inner + outer) / 2) return Math.fround(value);
  return written < exact ? inner : outer;
}

/** For a type that the caller gave: a fraction becomes the nearest float, but an integer must stay what it is. */
export function readGivenFloat(text: string, width: number): number | undefined {
  const value = width === 4 ? readFloat32(text) : Number(text);
  if (!Number.isFinite(value)) return undefined;
  const isChanged = /^[-+]?\d+$/.test(text) && BigInt(text) !== BigInt(value);
  return isChanged && (width === 4 || !readFloat(text).survives) ? undefined : value;
}
