// Values as text for people to read.

import { decimalText } from "../../../columns/value-text.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { kernelsOf } from "../../../generated/families/text-kernels.ts";
import { ALIGN_DIGITS, ALIGN_LEFT, ALIGN_RIGHT } from "../../../kernels/families/text/layout.ts";
import { BYTES, F64, U8 } from "../../../kernels/layout/batch.ts";
import { COALESCE } from "../../branching.ts";
import {
  defineByRow,
  escaper,
  type Reader,
  RowFault,
  readBool,
  readBytes,
  readInteger,
  readNumber,
  readText,
} from "../../by-row.ts";
import { castTo } from "../../casts/cast.ts";
import { describe } from "../../describe.ts";
import type { Expression } from "../../expression.ts";
import type { Binder, ScalarFunction } from "../../operation.ts";
import { callOf, defineOperation } from "../../operation.ts";
import { bindCall } from "../../registry.ts";
import { asCount, asFloat, asText, constantText, signature, writtenAs } from "../../scalar/inputs.ts";
import { literalOf } from "../../types/constants.ts";
import { isNumber, isWholeNumber, powerOfTen, STRING, scaleOf, UINT64 } from "../../types/exact-types.ts";
import {
  type Argument,
  BadFormat,
  type FormatField,
  type FormatPiece,
  parseBraces,
  parsePrintf,
  writeField,
} from "./fields.ts";
import { PAD } from "./strings.ts";

const PARSERS = { printf: parsePrintf, format: parseBraces };
type Dialect = keyof typeof PARSERS;

/** A float64 keeps any decimal of so many digits. */
const FLOAT_DIGITS = 15;
/** Of what JavaScript puts together from a format that varies by row. */
const LONGEST_RESULT = 2 ** 26;

const readArgument: Reader<Argument> = (memory, at, form) =>
  (form === BYTES ? readText : form === F64 ? readNumber : form === U8 ? readBool : readInteger)(
    memory,
    at,
    form,
  );

/** @param scale is above 0 for a decimal, which has come without its point */
function withPoint(value: Argument, scale: number): Argument {
  if (typeof value !== "bigint" || scale === 0) return value;
  const text = decimalText(value, scale);
  return String(value).replace(/^-|0+$/g, "").length > FLOAT_DIGITS ? { text } : Number(text);
}

/** Its inputs are a format and its arguments. With `pieces`, the format has been parsed and is left out. */
const FORMAT = defineByRow<Argument[], { dialect: Dialect; scales: number[]; pieces?: FormatPiece[] }>(
  "format",
  [readArgument],
  ({ dialect, scales, pieces: known }) => {
    let last = { format: "", pieces: known ?? [] };
    return (...inputs) => {
      const values = inputs.map((value, place) => withPoint(value, scales[place]));
      const format = known ? "" : String(values.shift());
      try {
        if (format !== last.format) last = { format, pieces: PARSERS[dialect](format) };
        let text = "";
        for (const piece of last.pieces) {
          text += typeof piece === "string" ? piece : writeField(piece, values);
          if (text.length > LONGEST_RESULT) return RowFault.OVERFLOW;
        }
        return text;
      } catch (thrown) {
        if (thrown instanceof BadFormat) return RowFault.MALFORMED;
        throw thrown;
      }
    };
  },
);

const ESCAPE_BYTES = defineByRow("escapeBytes", [readBytes], () =>
  escaper((byte) =>
    /[^ -~]|["'\\]/.test(String.fromCharCode(byte))
      ? `\\x${byte.toString(16).toUpperCase().padStart(2, "0")}`
      : undefined,
  ),
);

function asArgument(input: Expression): Expression {
  if (input.type.kind === "binary") return callOf(ESCAPE_BYTES, STRING, [input], { template: "$0" });
  return isNumber(input.type) || input.type.kind === "bool" ? input : castTo(input, STRING);
}

/** A value of its kind, on which a field can be tried before any row. */
function exampleOf({ type }: Expression): Argument {
  if (type.kind === "string") return "";
  return type.kind === "bool" ? true : type.kind === "float" || scaleOf(type) > 0 ? 1 : 1n;
}

function byRow(
  what: string,
  dialect: Dialect,
  inputs: readonly Expression[],
  pieces?: FormatPiece[],
): Expression {
  const scales = inputs.map(({ type }) => scaleOf(type));
  return writtenAs(
    what,
    callOf(FORMAT, STRING, inputs, { detail: { dialect, scales, ...(pieces && { pieces }) }, mayFail: true }),
  );
}

/** The detail is how many digits follow the point. */
const FIXED_POINT = defineOperation<number>({
  name: "fixedPoint",
  nulls: "adds",
  run: ({ machine, state, to, inputs: [float], detail, rows }) =>
    kernelsOf(machine).fixedPointsOf(
      state,
      to.values,
      to.validity,
      float.values,
      detail,
      Number(powerOfTen(detail)),
      rows,
    ),
});

/** The usual fields are left to kernels: text, integers and `%.2f`, perhaps padded. */
function bindField(
  what: string,
  dialect: Dialect,
  field: FormatField,
  values: readonly Expression[],
): Expression {
  const { argument, type, width, precision, align } = field;
  if (typeof width !== "number" || typeof precision === "object")
    return byRow(what, dialect, values, [field]);
  const value = values[argument];
  const general = (input: Expression): Expression =>
    byRow(what, dialect, [input], [{ ...field, argument: 0 }]);
  if (field.sign || field.grouping || field.bits || field.isAlternate || align === "^") return general(value);
  const isText = value.type.kind === "string";
  const detail =
    (align || (isText ? "<" : ">")) === "<"
      ? ALIGN_LEFT
      : align === "=" && !isText
        ? ALIGN_DIGITS
        : ALIGN_RIGHT;
  const padded = (text: Expression): Expression =>
    width === 0
      ? text
      : callOf(PAD, STRING, [text, literalOf(width), literalOf(field.fill)], { detail, template: "$0" });
  if (/^[sdi]?$/.test(type) && precision === undefined && (isText || value.type.kind === "int"))
    return padded(castTo(value, STRING));
  const isFloat =
    value.type.kind === "float" || (value.type.kind === "decimal" && value.type.precision <= FLOAT_DIGITS);
  if (type !== "f" || !isFloat || (precision ?? 0) > FLOAT_DIGITS) return general(value);
  const digits = callOf(FIXED_POINT, STRING, [asFloat(what, value)], {
    detail: precision ?? 6,
    template: `${dialect}($0)`,
  });
  const left = bindCall("when", [bindCall("isNull", [digits]), value, literalOf(null)]);
  return callOf(COALESCE, STRING, [padded(digits), general(left)], { template: "$0" });
}

function formatting(dialect: Dialect): Binder {
  return (what, [given, ...others]) => {
    const values = others.map(asArgument);
    const format = constantText(asText(what, given));
    if (format === undefined) return byRow(what, dialect, [asText(what, given), ...values]);
    try {
      const pieces = PARSERS[dialect](format);
      const fields = pieces.filter((piece) => typeof piece !== "string");
      const examples = values.map((value, place) =>
        others[place].type.kind === "null" ? 1n : exampleOf(value),
      );
      for (const field of fields) writeField(field, examples);
      // A null makes the result null even if no field shows it.
      const unshown = values.filter((_, place) => !fields.some(({ argument }) => argument === place));
      return bindCall("concatStrict", [
        ...pieces.map((piece) =>
          typeof piece === "string" ? literalOf(piece) : bindField(what, dialect, piece, values),
        ),
        ...unshown.map((value) =>
          bindCall("when", [bindCall("isNotNull", [value]), literalOf(""), literalOf(null)]),
        ),
      ]);
    } catch (thrown) {
      if (!(thrown instanceof BadFormat)) throw thrown;
      throw new SpillwayError(
        "INVALID_QUERY",
        `The format ${describe(literalOf(format))} of ${what} ${thrown.message}.`,
      );
    }
  };
}

const BAR = defineByRow(
  "bar",
  [readNumber, readNumber, readNumber, readNumber],
  () =>
    (value, least, most, width = 80) => {
      if (!(width >= 1 && width <= 1000)) return RowFault.MALFORMED;
      const filled =
        !(value > least) || Number.isNaN(most)
          ? 0
          : value >= most
            ? width
            : (width * (value - least)) / (most - least);
      if (!Number.isFinite(filled)) return RowFault.MALFORMED;
      const eighths = Math.floor(filled * 8);
      return ("█".repeat(eighths >> 3) + " ▏▎▍▌▋▊▉"[eighths % 8].trim()).padEnd(Math.floor(width));
    },
);

/** The detail is 1000 or 1024. */
const SIZE_TEXT = defineByRow("sizeText", [readInteger], (detail: number) => {
  const step = BigInt(detail);
  const units = detail === 1000 ? ["kB", "MB", "GB", "TB", "PB"] : ["KiB", "MiB", "GiB", "TiB", "PiB"];
  return (bytes) => {
    let size = bytes < 0n ? -bytes : bytes;
    if (size < step) return `${bytes} ${size === 1n ? "byte" : "bytes"}`;
    let unit = 0;
    for (; size >= step * step && unit < units.length - 1; unit++) size /= step;
    return `${bytes < 0n ? "-" : ""}${size / step}.${((size % step) * 10n) / step} ${units[unit]}`;
  };
});

function sizeText(detail: number): Binder {
  const asSize = (what: string, input: Expression): Expression =>
    isWholeNumber(input.type) ? input : asCount(what, input);
  return signature(SIZE_TEXT, [asSize], STRING, { detail });
}

const SIZE =
  /^\s*((?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*(?:b|bytes?|([kmgt])(ib|b?)|(kilo|mega|giga|tera)bytes?)\s*$/;

const PARSE_SIZE = defineByRow("parseSize", [readText], () => (text) => {
  const [, number, letter, kind, word] = SIZE.exec(text.toLowerCase()) ?? [];
  if (number === undefined) return RowFault.MALFORMED;
  const power = " kmgt".indexOf((letter ?? word ?? " ")[0]);
  const bytes = Math.floor(Number(number) * (kind === "ib" ? 1024 : 1000) ** power);
  return bytes < 2 ** 64 ? bytes : RowFault.OVERFLOW;
});

export const FORMAT_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["printf"],
    arity: [1, Infinity],
    doc: "Writes its arguments into a format as C does: `%s`, `%05d`, `%x`, `%.2f`, `%2$s`, and `%,d` for thousands. It may have 10,000 fields, each up to 2^20 wide.",
    bind: formatting("printf"),
  },
  {
    names: ["format"],
    arity: [1, Infinity],
    doc: "As `printf`, with fields in braces: `{}`, `{1}`, `{:>8}`, `{:05d}`, `{:,.2f}`.",
    bind: formatting("format"),
  },
  {
    names: ["format_bytes", "formatreadablesize"],
    arity: [1, 1],
    doc: "A number of bytes as in `1.5 KiB`, cut to one digit after the point.",
    bind: sizeText(1024),
  },
  {
    names: ["formatreadabledecimalsize"],
    arity: [1, 1],
    doc: "The same in powers of 1,000, as in `1.5 kB`.",
    bind: sizeText(1000),
  },
  {
    names: ["parse_formatted_bytes"],
    arity: [1, 1],
    doc: "The bytes that text such as `1.5 GiB` or `20kB` spells.",
    bind: signature(PARSE_SIZE, [asText], UINT64, { mayFail: true }),
  },
  {
    names: ["bar"],
    arity: [3, 4],
    doc: "`bar(x, least, most, width)` draws a bar of blocks. The width is from 1 to 1,000, by default 80.",
    bind: signature(BAR, [asFloat], STRING, { mayFail: true }),
  },
];
