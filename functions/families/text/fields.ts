// The formats of printf() and format(), and how one of their fields writes a value.

/** What is wrong with a format. It completes "The format …". */
export class BadFormat extends Error {}

/** Of a width or a precision. */
const WIDEST = 2 ** 20;
/** Each takes some hundred bytes of the JavaScript heap. */
const MOST_FIELDS = 10_000;

export interface FormatField {
  /** The place of its value among the arguments. */
  readonly argument: number;
  readonly type: string;
  readonly fill: string;
  /** `<`, `>`, `^`, `=` for after the sign, or nothing for the default of the value's kind. */
  readonly align: string;
  /** What a number that is not negative starts with. */
  readonly sign: string;
  readonly isAlternate: boolean;
  /** What goes between thousands. */
  readonly grouping: string;
  readonly width: number | { readonly argument: number };
  readonly precision: number | { readonly argument: number } | undefined;
  /** Set for printf(), which writes integers as C does. It has the bits that `h` or `hh` ask for, or else 0. */
  readonly bits?: number;
}

export type FormatPiece = string | FormatField;

function amountOf(amount: number): number {
  if (amount >= 0 && amount <= WIDEST) return amount;
  throw new BadFormat(`has a width or precision that is not from 0 to ${WIDEST}`);
}

function piecesOf(
  format: string,
  pattern: RegExp,
  read: (match: RegExpExecArray) => FormatPiece,
): FormatPiece[] {
  const pieces: FormatPiece[] = [];
  let end = 0;
  for (const match of format.matchAll(pattern)) {
    if (pieces.length === 2 * MOST_FIELDS) throw new BadFormat(`has more than ${MOST_FIELDS} fields`);
    pieces.push(format.slice(end, match.index), read(match));
    end = match.index + match[0].length;
  }
  return [...pieces, format.slice(end)].filter((piece) => piece !== "");
}

const PERCENT_FIELD =
  /%%|%(?:([1-9]\d*)\$)?([-+ #0,'_]*)(\*(?:\d+\$)?|\d+)?(?:\.(\*(?:\d+\$)?|\d*))?(hh?|ll?|[jztL])?(.?)/gs;

export function parsePrintf(format: string): FormatPiece[] {
  let next = 0;
  const amount = (text: string): FormatField["width"] =>
    text.startsWith("*")
      ? { argument: text === "*" ? next++ : Number.parseInt(text.slice(1), 10) - 1 }
      : amountOf(Number(text));
  return piecesOf(format, PERCENT_FIELD, ([whole, place, flags, width = "", precision, size, type]) => {
    if (whole === "%%") return "%";
    if (!/[scdiuxXobBfFeEgGaA]/.test(type)) throw new BadFormat(`has the unknown field ${whole}`);
    const isZeroed = flags.includes("0") && type !== "s";
    // A point with no digits after it groups an integer's thousands.
    const isPointed = precision === "" && /[diu]/.test(type);
    return {
      width: amount(width),
      precision: precision === undefined || isPointed ? undefined : amount(precision),
      argument: place ? Number(place) - 1 : next++,
      type,
      fill: isZeroed && !flags.includes("-") ? "0" : " ",
      align: flags.includes("-") ? "<" : isZeroed ? "=" : ">",
      sign: flags.includes("+") ? "+" : flags.includes(" ") ? " " : "",
      isAlternate: flags.includes("#"),
      grouping: isPointed ? "." : (/[,'_]/.exec(flags)?.[0] ?? ""),
      bits: size === "hh" ? 8 : size === "h" ? 16 : 0,
    };
  });
}

const BRACED_FIELD = /\{\{|\}\}|\{(\d*)(?::((?:[^{}]|\{\d*\})*))?\}|[{}]/g;
const SPECIFICATION =
  /^(?:(.)?([<>^=]))?([-+ ])?([,'_]|t.)?(#)?(0)?(\d+|\{\d*\})?([,'_])?(?:\.(\d+|\{\d*\}))?([scdnxXobBfFeEgGaA])?$/su;

export function parseBraces(format: string): FormatPiece[] {
  let next = 0;
  let isNumbered = false;
  const argumentOf = (place: string): number => {
    isNumbered ||= place !== "";
    const argument = place === "" ? next++ : Number(place);
    if (isNumbered && next > 0) throw new BadFormat("numbers some of its fields, but not all");
    return argument;
  };
  const amount = (text: string): FormatField["width"] =>
    text.startsWith("{") ? { argument: argumentOf(text.slice(1, -1)) } : amountOf(Number(text));
  return piecesOf(format, BRACED_FIELD, ([whole, place, specification = ""]) => {
    if (whole === "{{" || whole === "}}") return whole[0];
    if (place === undefined)
      throw new BadFormat(`has a ${whole} that is no part of a field. Write it twice to show it`);
    const match = SPECIFICATION.exec(specification);
    if (!match) throw new BadFormat(`has the unknown field ${whole}`);
    const [, fill, align, sign = "-", early, alternate, zero, width = "", late, precision, type = ""] = match;
    return {
      argument: argumentOf(place),
      width: amount(width),
      precision: precision === undefined ? undefined : amount(precision),
      type,
      fill: zero ?? fill ?? " ",
      align: zero ? "=" : (align ?? ""),
      sign: sign.replace("-", ""),
      isAlternate: alternate !== undefined,
      grouping: (early ?? late ?? "").replace(/^t/, ""),
    };
  });
}

// Writing a value.

/** `units` over ten to the power of `scale`, which may be negative. */
interface Exact {
  readonly units: bigint;
  readonly scale: number;
}

/** A decimal with more digits than a float64 keeps. */
interface LongDecimal {
  readonly text: string;
}

export type Argument = string | boolean | bigint | number | LongDecimal;

function exactOfText(text: string): Exact {
  const [digits, exponent = "0"] = text.split("e");
  const [whole, fraction = ""] = digits.split(".");
  return { units: BigInt(whole + fraction), scale: fraction.length - Number(exponent) };
}

function exactOfFloat(float: number): Exact {
  let [whole, scale] = [float, 0];
  for (; !Number.isInteger(whole); scale++) whole *= 2;
  return { units: BigInt(whole) * 5n ** BigInt(scale), scale };
}

/** The digits up to so many places after the point. Half-way goes to the even one. */
function digitsTo({ units, scale }: Exact, places: number): string {
  if (places >= scale) return units === 0n ? "0" : units + "0".repeat(places - scale);
  const divisor = 10n ** BigInt(scale - places);
  const whole = units / divisor;
  return String(2n * (units % divisor) + (whole % 2n) > divisor ? whole + 1n : whole);
}

function fixed(value: Exact, places: number): string {
  const digits = digitsTo(value, places).padStart(places + 1, "0");
  return `${digits.slice(0, digits.length - places)}.${digits.slice(digits.length - places)}`;
}

function scientific(value: Exact, places: number): { mantissa: string; exponent: number } {
  const exponent = value.units === 0n ? 0 : String(value.units).length - 1 - value.scale;
  const digits = digitsTo(value, places - exponent).padEnd(places + 1, "0");
  // Rounding may have made 10 of 9.9.
  return {
    mantissa: `${digits[0]}.${digits.slice(1, places + 1)}`,
    exponent: exponent + digits.length - places - 1,
  };
}

function hexFloat(float: number, places: number | undefined): string {
  const bits = new BigUint64Array(Float64Array.of(float).buffer)[0];
  const biased = Number(bits >> 52n);
  const step = 1n << BigInt(4 * Math.max(13 - (places ?? 13), 0));
  const units = BigInt.asUintN(52, bits) + (biased > 0 ? 1n << 52n : 0n);
  const rounded = 2n * (units % step) + ((units / step) % 2n) > step ? units + step : units;
  const digits = rounded.toString(16).padStart(14, "0");
  const fraction =
    places === undefined
      ? digits.slice(1).replace(/0+$/, "")
      : digits.slice(1, places + 1).padEnd(places, "0");
  const exponent = float === 0 ? 0 : Math.max(biased, 1) - 1023;
  return `0x${digits[0]}${fraction && "."}${fraction}p${exponent < 0 ? "" : "+"}${exponent}`;
}

/** Of a finite number that is not negative, in lower case. */
function floatDigits(
  value: number | LongDecimal,
  { type, isAlternate }: FormatField,
  precision: number | undefined,
): string {
  const style = type.toLowerCase();
  const isFloat = typeof value === "number";
  if (style === "a") return hexFloat(isFloat ? value : Number(value.text), precision);
  let places = precision ?? 6;
  // The runtime is exact too, but takes half-way upwards.
  if (
    isFloat &&
    style === "f" &&
    !isAlternate &&
    value < 1e21 &&
    places <= 100 &&
    (value * 2 ** (places + 1)) % 2 !== 1
  )
    return value.toFixed(places);
  const isShortest = style === "" && precision === undefined;
  const exact = !isFloat
    ? exactOfText(value.text)
    : isShortest
      ? exactOfText(value.toExponential())
      : exactOfFloat(value);
  const isGeneral = style === "" || style === "g";
  if (isGeneral) places = Math.max(isShortest ? String(exact.units).length : places, 1) - 1;
  const { mantissa, exponent } = scientific(exact, places);
  const isScientific = isGeneral
    ? exponent < -4 || exponent > (isShortest && isFloat ? 15 : places)
    : style === "e";
  let digits = isScientific ? mantissa : fixed(exact, isGeneral ? Math.max(places - exponent, 0) : places);
  const dropsZeros = (style === "g" && !isAlternate) || (isGeneral && !isScientific && exponent < 0);
  if (dropsZeros) digits = digits.replace(/(?<!0)0+$/, "");
  if (digits.endsWith("."))
    digits =
      (style === "" || (isGeneral && isAlternate)) && !isScientific
        ? `${digits}0`
        : isAlternate
          ? digits
          : digits.slice(0, -1);
  return isScientific
    ? `${digits}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`
    : digits;
}

const RADIXES: Readonly<Record<string, readonly [radix: number, prefix: string]>> = {
  x: [16, "0x"],
  o: [8, "0"],
  b: [2, "0b"],
};

function grouped(digits: string, separator: string): string {
  if (separator === "") return digits;
  // With points between thousands, a comma comes before the fraction.
  const text = separator === "." ? digits.replace(".", ",") : digits;
  return text.replace(/^\d+/, (whole) => whole.replace(/\B(?=(?:\d{3})+$)/g, () => separator));
}

/** The sign with any prefix, and the digits. */
function numberParts(
  value: bigint | number | LongDecimal,
  field: FormatField,
  precision: number | undefined,
): [string, string] {
  const { type, sign, bits, grouping } = field;
  if (typeof value === "bigint") {
    const [radix, prefix] = RADIXES[type.toLowerCase()] ?? [10, ""];
    const isUnsigned = bits !== undefined && (radix !== 10 || type === "u");
    const size = bits || (BigInt.asIntN(64, value) === value ? 64 : 128);
    const integer = isUnsigned ? BigInt.asUintN(size, value) : BigInt.asIntN(size, value);
    const digits = (integer < 0n ? -integer : integer).toString(radix);
    const shown = (radix === 10 ? grouped(digits, grouping) : digits).padStart(precision ?? 0, "0");
    const hasPrefix =
      field.isAlternate && !(radix === 8 && shown.startsWith("0")) && !(isUnsigned && integer === 0n);
    return [(integer < 0n ? "-" : sign) + (hasPrefix ? prefix : ""), shown];
  }
  if (typeof value !== "number") {
    const digits = floatDigits({ text: value.text.replace("-", "") }, field, precision);
    return [value.text.startsWith("-") ? "-" : sign, grouped(digits, grouping)];
  }
  const digits = Number.isFinite(value)
    ? floatDigits(Math.abs(value), field, precision)
    : Number.isNaN(value)
      ? "nan"
      : "inf";
  return [value < 0 || Object.is(value, -0) ? "-" : sign, grouped(digits, grouping)];
}

/** The value as the field's type takes it. */
function converted(value: Argument, type: string): Exclude<Argument, boolean> {
  const isText = type === "" || type === "s";
  if (typeof value === "boolean") return isText ? String(value) : converted(BigInt(value), type);
  if (isText) return value;
  if (typeof value !== "string" && /[fega]/i.test(type))
    return typeof value === "bigint" ? { text: String(value) } : value;
  if (typeof value !== "bigint")
    throw new BadFormat(
      `has a field of type ${type} for ${typeof value === "string" ? "text" : "a fraction"}`,
    );
  if (type !== "c") return value;
  if (value < 0n || value > 0x10ffffn || (value >= 0xd800n && value <= 0xdfffn))
    throw new BadFormat("is given no character");
  return String.fromCodePoint(Number(value));
}

/** Where the first `count` code points end, and how many there are of those. */
function measure(text: string, count: number): [end: number, count: number] {
  let [end, seen] = [0, 0];
  for (; end < text.length && seen < count; seen++) end += (text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1;
  return [end, seen];
}

export function writeField(field: FormatField, values: readonly Argument[]): string {
  const valueAt = (place: number): Argument => {
    if (place in values) return values[place];
    throw new BadFormat("has more fields than there are arguments");
  };
  const amount = (given: FormatField["width"]): number => {
    if (typeof given === "number") return given;
    const value = valueAt(given.argument);
    return amountOf(typeof value === "bigint" ? Number(value) : -1);
  };
  const width = amount(field.width);
  const precision = field.precision === undefined ? undefined : amount(field.precision);
  const value = converted(valueAt(field.argument), field.type);
  let [prefix, text] = ["", ""];
  if (typeof value === "string")
    text = precision === undefined ? value : value.slice(0, measure(value, precision)[0]);
  else [prefix, text] = numberParts(value, field.type === "s" ? { ...field, type: "" } : field, precision);
  if (typeof value !== "string" && /[A-Z]/.test(field.type))
    [prefix, text] = [prefix.toUpperCase(), text.toUpperCase()];
  const missing = width && width - measure(prefix + text, width)[1];
  const align = field.align || (typeof value === "string" ? "<" : ">");
  const before = align === "<" ? 0 : align === "^" ? missing >> 1 : missing;
  const start = field.fill.repeat(before);
  return (align === "=" ? prefix + start : start + prefix) + text + field.fill.repeat(missing - before);
}
