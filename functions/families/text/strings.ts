// Taking strings apart and putting them together, by code points.

import { withoutAnnotation } from "../../../columns/types.ts";
import { kernelsOf } from "../../../generated/families/text-kernels.ts";
import { DROPPED, PAD_END, PAD_START } from "../../../kernels/families/text/layout.ts";
import { defineByRow, readText } from "../../by-row.ts";
import { castTo } from "../../casts/cast.ts";
import type { Expression } from "../../expression.ts";
import { family } from "../../families.ts";
import type { Binder, Invocation, ScalarFunction } from "../../operation.ts";
import { callOf, defineOperation, wrongType } from "../../operation.ts";
import { bindCall } from "../../registry.ts";
import { asCount, asText, constantText, signature } from "../../scalar/inputs.ts";
import type { Speller, Spelling } from "../../spark-spelling.ts";
import { ifNoneNull, itemAt, within } from "../../spark-spelling.ts";
import { literalOf } from "../../types/constants.ts";
import { BINARY, INT64, STRING, STRINGS } from "../../types/exact-types.ts";
import { widen } from "../../types/widen.ts";

/** A binary, or the UTF-8 of a string. */
export function asBytes(what: string, input: Expression): Expression {
  if (["string", "binary", "null"].includes(input.type.kind)) return widen(input, BINARY);
  throw wrongType(what, "a string or a binary", input, 'Use cast("string").');
}

/** Bools, for the rows in which no input is null. */
function validRows({ kernels, inputs, spare, rows }: Invocation<unknown>): number {
  kernels.fillBytes(spare, 1, rows);
  for (const { validity } of inputs) if (validity !== 0) kernels.bothOfBools(spare, spare, validity, rows);
  return spare;
}

/** The detail is whether it is the right one. */
const END = defineOperation<boolean>({
  name: "endOfText",
  spark: ({ detail }, { inputs: [text, count] }) =>
    ifNoneNull(
      { inputs: [count] },
      `${detail ? "right" : "left"}(${text}, ${within(`IF(${count} < 0, length(${text}) + ${count}, ${count})`, `length(${text})`)})`,
    ),
  run: ({ machine, to, inputs: [text, count], detail, rows }) =>
    kernelsOf(machine).endsOfTexts(to.values, text.values, count.values, detail, rows),
});

export const left = signature(END, [asText, asCount], STRING, { detail: false });
export const right = signature(END, [asText, asCount], STRING, { detail: true });

/** The detail is whether it counts bytes. */
const SLICE = defineOperation<boolean>({
  name: "sliceOfText",
  spark: (_, spark) => {
    const [text, first, last] = spark.inputs;
    const length = `length(${text})`;
    const from = within(`IF(${first} < 0, ${length} + ${first}, ${first} - 1)`, length);
    const until = within(`IF(${last} < 0, ${length} + ${last} + 1, ${last})`, length);
    return ifNoneNull(spark, `substring(${text}, ${from} + 1, greatest(${until} - ${from}, 0))`);
  },
  run: ({ machine, to, inputs: [text, first, last], detail, rows }) =>
    kernelsOf(machine).sliceTexts(to.values, text.values, first.values, last.values, detail, rows),
});

/** `text[first:last]`, with both included. Those of a binary count bytes. */
export function slice(what: string, text: Expression, first: Expression, last: Expression): Expression {
  return callOf(SLICE, withoutAnnotation(text.type), [text, asCount(what, first), asCount(what, last)], {
    detail: text.type.kind === "binary",
    template: "$0[$1:$2]",
  });
}

const POSITION = defineOperation({
  name: "positionInText",
  spark: "instr($0, $1)",
  run: ({ machine, to, inputs: [text, part], rows }) =>
    kernelsOf(machine).positionsInTexts(to.values, text.values, part.values, rows),
});

/** Spark splits at a regular expression. */
function splitInSpark({ inputs: [text, separator], text: of }: Speller): string {
  const quoted = `regexp_replace(${separator}, ${of("\\p{Punct}")}, ${of("\\\\$0")})`;
  return `CASE WHEN ${text} IS NULL THEN NULL WHEN ${text} = '' OR ${separator} IS NULL THEN array(${text}) WHEN ${separator} = '' THEN regexp_extract_all(${text}, '(?s).', 0) ELSE split(${text}, ${quoted}) END`;
}

const FIELD = defineOperation({
  name: "fieldOfText",
  spark: (_, spark) =>
    ifNoneNull(
      spark,
      spark.sharing(splitInSpark(spark), (parts) => `coalesce(${itemAt(parts, spark.inputs[2])}, '')`),
    ),
  run: ({ machine, to, inputs: [text, separator, place], rows }) =>
    kernelsOf(machine).fieldsOfTexts(to.values, text.values, separator.values, place.values, rows),
});

const SPLIT = defineOperation({
  name: "splitText",
  spark: (_, spark) => splitInSpark(spark),
  nulls: "decides",
  run({ machine, kernels, state, to, inputs: [text, separator], rows }) {
    kernelsOf(machine).splitTexts(state, to.values, text.values, separator.values, separator.validity, rows);
    kernels.bothOfBools(to.validity, text.validity, 0, rows);
    return text.validity !== 0;
  },
});

/** The detail is in kernels/families/text/layout.ts. */
export const PAD = defineOperation<number>({
  name: "padText",
  spark: ({ detail }, spark) => {
    if (detail !== PAD_START && detail !== PAD_END) return undefined;
    const [text, width, fill] = spark.inputs;
    return ifNoneNull(
      spark,
      `IF(${fill} = '' AND length(${text}) < ${width}, ${spark.fail("INVALID_INPUT")}, ${detail === PAD_END ? "rpad" : "lpad"}(${text}, ${within(width)}, ${fill}))`,
    );
  },
  run(invocation) {
    const { machine, state, to, inputs, detail, rows } = invocation;
    const [text, width, fill] = inputs.map(({ values }) => values);
    kernelsOf(machine).padTexts(state, to.values, text, width, fill, detail, validRows(invocation), rows);
  },
});

function padding(detail: number): Binder {
  return (what, [text, width, fill = literalOf(" ")]) =>
    signature(PAD, [asText, asCount, asText], STRING, { detail, mayFail: !constantText(fill) })(what, [
      text,
      width,
      fill,
    ]);
}

const REPEAT = defineOperation({
  name: "repeatText",
  spark: ifNoneNull({ inputs: ["$1"] }, `repeat(STRING($0), ${within("$1")})`),
  run(invocation) {
    const { machine, state, to, inputs, rows } = invocation;
    const [text, count] = inputs.map(({ values }) => values);
    kernelsOf(machine).repeatTexts(state, to.values, text, count, validRows(invocation), rows);
  },
});

const repeat: Binder = (what, inputs) => {
  if (inputs[0].type.kind === "list") return family("nested").repeated(inputs[0], asCount(what, inputs[1]));
  const isBinary = inputs[0].type.kind === "binary";
  return signature(
    REPEAT,
    [isBinary ? asBytes : asText, asCount],
    isBinary ? BINARY : STRING,
    {},
  )(what, inputs);
};

/** Puts the separator before each string, and then takes the first off. */
const JOIN = defineOperation({
  name: "joinTexts",
  spark: (_, { inputs }) => `concat_ws(${inputs})`,
  nulls: "decides",
  run({ machine, kernels, state, to, inputs: [separator, ...texts], rows }) {
    const forEachPart = (kernel: typeof kernels.extendSpans): void => {
      for (const text of texts)
        for (const part of [separator, text]) kernel(to.values, part.values, text.validity, rows);
    };
    kernels.fillBytes(to.values, 0, rows * to.width);
    forEachPart(kernels.sumSpanLengths);
    if (!kernels.makeRoomForSums(state, to.values, rows)) return false;
    forEachPart(kernels.extendSpans);
    kernelsOf(machine).dropPrefixes(to.values, separator.values, rows);
    kernels.bothOfBools(to.validity, separator.validity, 0, rows);
    return separator.validity !== 0;
  },
});

const joinWith: Binder = (what, inputs) => {
  const asItem = (_: string, input: Expression): Expression =>
    input.type.kind === "list" ? family("nested").joined(what, input, inputs[0]) : castTo(input, STRING);
  return signature(JOIN, [asText, asItem], STRING, {})(what, inputs);
};

const overlay: Binder = (what, [givenText, givenPart, givenStart, givenCount]) => {
  const [text, part] = [asText(what, givenText), asText(what, givenPart)];
  const start = asCount(what, givenStart);
  const [zero, one] = [literalOf(0), literalOf(1)];
  const below = (value: Expression, least: Expression, instead = least): Expression =>
    bindCall("when", [bindCall("lt", [value, least]), instead, value]);
  const length = bindCall("length", [part]);
  const count = givenCount ? below(asCount(what, givenCount), zero, length) : length;
  return bindCall("concatStrict", [
    left(what, [text, bindCall("sub", [below(start, one), one])]),
    part,
    bindCall("substring", [text, below(bindCall("add", [start, count]), one)]),
  ]);
};

/** Spark drops a character that is to become U+0000. */
const translateInSpark: Spelling<undefined> = ({ inputs: [, , to] }, { inputs }) =>
  constantText(to)?.includes("\0") === false ? `translate(${inputs})` : undefined;

/** Its data is what each byte becomes. */
const TRANSLATE_BYTES = defineOperation({
  name: "translateBytes",
  spark: translateInSpark,
  run: ({ machine, state, to, inputs: [text], data, rows }) =>
    kernelsOf(machine).translateBytes(state, to.values, text.values, data, rows),
});

function translation(from: string, to: string): Map<string, string> {
  const replacements = to[Symbol.iterator]();
  const table = new Map<string, string>();
  for (const character of from) {
    const replacement = replacements.next().value ?? "";
    if (!table.has(character)) table.set(character, replacement);
  }
  return table;
}

const TRANSLATE = defineByRow(
  "translate",
  [readText, readText, readText],
  () => {
    let last = { from: "", to: "", table: translation("", "") };
    return (text, from, to) => {
      if (from !== last.from || to !== last.to) last = { from, to, table: translation(from, to) };
      return inPieces(text, (piece) =>
        Array.from(piece, (character) => last.table.get(character) ?? character).join(""),
      );
    };
  },
  translateInSpark,
);

/** So that a long text is never an array of all its code points, or of all the matches in it. */
export function inPieces(text: string, change: (piece: string) => string): string {
  return text.length <= 4096 ? change(text) : text.replace(/.{1,4096}/gsu, change);
}

const translate: Binder = (what, inputs) => {
  const [from, to] = inputs.slice(1).map(constantText);
  if (from === undefined || to === undefined || /\P{ASCII}/u.test(from + to))
    return signature(TRANSLATE, [asText], STRING, {})(what, inputs);
  const data = Uint8Array.from({ length: 256 }, (_, byte) => byte);
  for (const [old, replacement] of translation(from, to))
    data[old.charCodeAt(0)] = replacement.codePointAt(0) ?? DROPPED;
  return signature(TRANSLATE_BYTES, [asText], STRING, { data })(what, inputs);
};

const byteCount: Binder = (what, [text]) => bindCall("length", [asBytes(what, text)]);

export const STRING_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["left"],
    arity: [2, 2],
    doc: "The first so many code points. A negative count leaves out as many at the end.",
    bind: left,
  },
  {
    names: ["right"],
    arity: [2, 2],
    doc: "The last so many code points. A negative count leaves out as many at the start.",
    bind: right,
  },
  {
    names: ["instr", "strpos", "position"],
    arity: [2, 2],
    doc: "Where the second string first is in the first, from 1, or else 0. It is also written `position(part IN text)`.",
    bind: signature(POSITION, [asText], INT64, {}),
  },
  {
    names: ["split_part"],
    arity: [3, 3],
    doc: "Of a string that is split at a separator, the part at a place: from 1, or from -1 at the end. It is empty if there is none.",
    bind: signature(FIELD, [asText, asText, asCount], STRING, {}),
  },
  {
    names: ["string_split", "str_split", "string_to_array", "split"],
    arity: [2, 2],
    doc: "A list of the parts between a separator's occurrences. An empty one splits into code points, and a null not at all.",
    bind: signature(SPLIT, [asText], STRINGS, {}),
  },
  {
    names: ["concat_ws"],
    arity: [2, Infinity],
    doc: "As `concat` of the other arguments and the items of any lists, with the first between them.",
    bind: joinWith,
  },
  {
    names: ["lpad"],
    arity: [2, 3],
    doc: "Cuts a string to a length, or fills it up at the start with repeats of a third argument, by default a space.",
    bind: padding(PAD_START),
  },
  { names: ["rpad"], arity: [2, 3], doc: "As `lpad`, but fills at the end.", bind: padding(PAD_END) },
  { names: ["repeat"], arity: [2, 2], doc: "A string, a binary or a list so many times over.", bind: repeat },
  {
    names: ["overlay"],
    arity: [3, 4],
    doc: "`overlay(text PLACING part FROM start FOR count)` has the part in place of so many code points, by default its own number.",
    bind: overlay,
  },
  {
    names: ["translate"],
    arity: [3, 3],
    doc: "Replaces each code point that is in the second string by the one at that place in the third, or else drops it.",
    bind: translate,
  },
  {
    names: ["strlen", "octet_length"],
    arity: [1, 1],
    doc: "The bytes of a string or a binary.",
    bind: byteCount,
  },
  {
    names: ["bit_length"],
    arity: [1, 1],
    doc: "Eight times `strlen`.",
    bind: (...call) => bindCall("mul", [byteCount(...call), literalOf(8)]),
  },
  {
    names: ["not_like_escape"],
    arity: [3, 3],
    doc: "`NOT LIKE`, with an escape character.",
    bind: (_, inputs) => bindCall("not", [bindCall("like", inputs)]),
  },
  {
    names: ["not_ilike_escape"],
    arity: [3, 3],
    doc: "`NOT ILIKE`, with an escape character.",
    bind: (_, inputs) => bindCall("not", [bindCall("ilike", inputs)]),
  },
];
