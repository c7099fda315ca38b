// Functions of strings. They count code points, and a null input gives a null unless their entry says otherwise.

import { withoutAnnotation } from "../../columns/types.ts";
import { I64 } from "../../kernels/layout/batch.ts";
import { CASE_BLOCK_SIZE, CASE_PAGES } from "../../kernels/layout/vectors.ts";
import { castTo } from "../casts/cast.ts";
import type { Call, Expression } from "../expression.ts";
import { family } from "../families.ts";
import { foldConstants } from "../fold.ts";
import type { Binder, Operation, ScalarFunction } from "../operation.ts";
import { callOf, defineOperation, type Invocation, wrongType } from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";
import { ifNoneNull, within } from "../spark-spelling.ts";
import { literalOf } from "../types/constants.ts";
import { FLOAT64, formOf, INT64, isNumber, STRING } from "../types/exact-types.ts";
import { isList } from "../types/members.ts";
import { widen } from "../types/widen.ts";
import { asText } from "./inputs.ts";

/** Unicode's space separators. */
const SPACES =
  " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000";

const TRIM = defineOperation<{ readonly left: boolean; readonly right: boolean }>({
  name: "trim",
  spark: ({ detail: { left, right } }, { inputs: [text, set] }) =>
    `trim(${left && right ? "BOTH" : left ? "LEADING" : "TRAILING"} ${set} FROM ${text})`,
  run: ({ kernels, state, to, inputs: [text, set], detail: { left, right }, rows }) =>
    kernels.trimTexts(state, to.values, text.values, set.values, left, right, rows),
});

function trimBinder(name: string, left: boolean, right: boolean): Binder {
  return (what, [text, set]) =>
    callOf(TRIM, STRING, [asText(what, text), set ? asText(what, set) : literalOf(SPACES)], {
      detail: { left, right },
      template: set ? `${name}($0, $1)` : `${name}($0)`,
    });
}

const CODE_POINT_COUNT = defineOperation({
  name: "codePointCount",
  spark: "length($0)",
  run: ({ kernels, to, inputs: [text], rows }) => kernels.codePointCounts(to.values, text.values, rows),
});

const BYTE_COUNT = defineOperation({
  name: "byteCount",
  spark: "octet_length($0)",
  run: ({ kernels, to, inputs: [bytes], rows }) => kernels.byteCounts(to.values, bytes.values, rows),
});

const ITEM_COUNT = defineOperation({
  name: "itemCount",
  spark: "size($0)",
  run: ({ kernels, to, inputs: [list], rows }) => kernels.itemCounts(to.values, list.values, rows),
});

const length: Binder = (what, [input]) => {
  const { kind } = input.type;
  const particulars = { template: "length($0)" };
  if (kind === "binary") return callOf(BYTE_COUNT, INT64, [input], particulars);
  if (kind === "list" || kind === "map") return callOf(ITEM_COUNT, INT64, [input], particulars);
  if (kind === "string" || kind === "null")
    return callOf(CODE_POINT_COUNT, INT64, [asText(what, input)], particulars);
  throw wrongType(what, "a string, a binary, a list or a map", input);
};

/** Spark's own takes 32 bits, and has other meanings for a start of 0 and for a negative length. */
function substringInSpark({ inputs: [, ...numbers] }: Call, spark: Speller): string {
  const [text, ...given] = spark.inputs;
  const isPlain = numbers.every(
    (number) => number.kind === "constant" && Number(number.value) >= 1 && Number(number.value) < 2 ** 30,
  );
  if (isPlain) return `substring(${text}, ${given.map((number) => `INT(${number})`)})`;
  const [start, length = `${1n << 62n}`] = given.map((number, place) => {
    const near = `BIGINT(least(greatest(${number}, -${1n << 61n}), ${1n << 61n}))`;
    return numbers[place].type.kind === "float"
      ? `IF(${number} <> rint(${number}) OR isnan(${number}), ${spark.fail("INVALID_INPUT")}, ${near})`
      : near;
  });
  const part = spark.sharing(`IF(${start} < 0, ${start} + length(${text}), ${start} - 1)`, (place) => {
    const [first, last] = ["least", "greatest"].map((end) =>
      within(`${place} + ${end}(${length}, 0)`, 2 ** 31 - 2),
    );
    return `substring(${text}, ${first} + 1, ${last} - ${first})`;
  });
  return ifNoneNull(spark, part);
}

const SUBSTRING = defineOperation<undefined>({
  name: "substring",
  spark: substringInSpark,
  run({ kernels, state, to, inputs: [text, start, length], rows }) {
    const { values, form } = length ?? { values: 0, form: 0 };
    kernels.substringsOf(state, to.values, text.values, start.values, start.form, values, form, rows);
  },
});

/** As an int64, or as a float64 that the kernel checks. */
function asWholeNumber(what: string, given: Expression): Expression {
  const { type } = given;
  if (type.kind === "null" || (type.kind === "int" && formOf(type) === I64)) return widen(given, INT64);
  if (isNumber(type)) {
    const float = foldConstants(widen(given, FLOAT64));
    const value = float.kind === "constant" ? Number(float.value) : 0;
    if (Math.trunc(value) === value) return float;
  }
  throw wrongType(what, "whole numbers for its start and length", given);
}

/**
 * The first code point is at 1 and the last at -1; 0 is the place before the first. Without a length the part
 * goes on to the end, and with a negative one it is what lies before the start. Places outside the string count,
 * but give nothing. The numbers may be of any type, and one with a fraction is `INVALID_INPUT`.
 */
export function substring(what: string, [text, ...given]: readonly Expression[]): Expression {
  const numbers = given.map((number) => asWholeNumber(what, number));
  const mayFail = numbers.some(({ kind, type }) => kind !== "constant" && type.kind === "float");
  return callOf(SUBSTRING, STRING, [asText(what, text), ...numbers], { mayFail });
}

const REPLACE = defineOperation({
  name: "replace",
  spark: "replace($0, $1, $2)",
  run: ({ kernels, state, to, inputs: [text, part, replacement], rows }) =>
    kernels.replaceInTexts(state, to.values, text.values, part.values, replacement.values, rows),
});

const replace: Binder = (what, inputs) =>
  callOf(
    REPLACE,
    STRING,
    inputs.map((input) => asText(what, input)),
    {},
  );

function joinInputs({ kernels, state, to, inputs, rows }: Invocation<undefined>): false {
  kernels.fillBytes(to.values, 0, rows * to.width);
  for (const { values, validity } of inputs) kernels.sumSpanLengths(to.values, values, validity, rows);
  if (!kernels.makeRoomForSums(state, to.values, rows)) return false;
  for (const { values, validity } of inputs) kernels.extendSpans(to.values, values, validity, rows);
  return false;
}

const CONCAT = defineOperation({
  name: "concat",
  spark: (_, { inputs }) => `concat_ws('', ${inputs})`,
  nulls: "decides",
  run: joinInputs,
});

const CONCAT_STRICT = defineOperation({
  name: "concatStrict",
  spark: (_, { inputs }) => `concat(${inputs})`,
  run: joinInputs,
});

const concat: Binder = (what, inputs) =>
  inputs.some(isList)
    ? family("nested").concatenated(what, inputs)
    : callOf(
        CONCAT,
        STRING,
        inputs.map((input) => castTo(input, STRING)),
        {},
      );

const concatStrict: Binder = (what, inputs) => {
  if (inputs.some(isList)) return family("nested").concatenatedStrictly(what, inputs);
  const types = inputs.map((input) => input.type).filter(({ kind }) => kind !== "null");
  const type =
    types.length > 0 && types.every(({ kind }) => kind === "binary") ? withoutAnnotation(types[0]) : STRING;
  const template = `(${inputs.map((_, index) => `$${index}`).join(" || ")})`;
  return callOf(
    CONCAT_STRICT,
    type,
    inputs.map((input) => castTo(input, type)),
    { template },
  );
};

// Upper and lower case. Each code point maps to one, whatever its neighbours and the locale. The tables are derived
// on first use from Node's own Unicode data, so they know the letters that this Node knows.

function codePointOf(text: string): number {
  return text.codePointAt(0) ?? 0;
}

/** The characters of each block that has any with a case. */
function casedBlocks(): string[][] {
  const blocks: string[][] = [];
  const codePoints: number[] = Array(CASE_BLOCK_SIZE).fill(0);
  for (let block = 0; block < CASE_PAGES; block++) {
    for (let index = 0; index < CASE_BLOCK_SIZE; index++) codePoints[index] = block * CASE_BLOCK_SIZE + index;
    const text = String.fromCodePoint(...codePoints);
    if (text.toLowerCase() !== text.toUpperCase()) blocks.push([...text]);
  }
  return blocks;
}

function caseTable(blocks: readonly string[][], map: (character: string) => string): Uint8Array {
  const table = new Uint8Array(
    CASE_PAGES + (blocks.length + 1) * CASE_BLOCK_SIZE * Uint16Array.BYTES_PER_ELEMENT,
  );
  const pages = new Uint16Array(table.buffer, CASE_PAGES);
  for (const [index, block] of blocks.entries()) {
    const page = index + 1;
    table[codePointOf(block[0]) / CASE_BLOCK_SIZE] = page;
    const differences = block.map((character) => codePointOf(map(character)) - codePointOf(character));
    pages.set(differences, page * CASE_BLOCK_SIZE);
  }
  return table;
}

function deriveTables(): { lower: Uint8Array; upper: Uint8Array } {
  const blocks = casedBlocks();
  const capitals = new Map<string, string>();
  for (const character of blocks.flat()) {
    if (character.toLowerCase() !== character) capitals.set(character.toLowerCase(), character);
  }
  return {
    // Only "İ" becomes several code points, and the first of them is its simple mapping.
    lower: caseTable(blocks, (character) => character.toLowerCase()),
    // Where JavaScript gives several, as "SS" for "ß", the capital is the one whose small letter this is, if any.
    upper: caseTable(blocks, (character) => {
      const upper = character.toUpperCase();
      return [...upper].length === 1 ? upper : (capitals.get(character) ?? character);
    }),
  };
}

let tables: ReturnType<typeof deriveTables> | undefined;

/** Its data is a case table: see kernels/layout/vectors.ts. */
function toCase(name: string, isUpper: boolean): Operation {
  return defineOperation({
    name,
    spark: (_, { inputs: [text], ...spark }) => {
      if (!isUpper)
        return `lower(replace(replace(${text}, ${spark.text("İ")}, 'i'), ${spark.text("Σ")}, ${spark.text("σ")}))`;
      // Spark too gives several capitals for some letters.
      const [small, capital] = ["ßᾀᾁᾂᾃᾄᾅᾆᾇᾐᾑᾒᾓᾔᾕᾖᾗᾠᾡᾢᾣᾤᾥᾦᾧᾳῃῳ", "ẞᾈᾉᾊᾋᾌᾍᾎᾏᾘᾙᾚᾛᾜᾝᾞᾟᾨᾩᾪᾫᾬᾭᾮᾯᾼῌῼ"].map(
        spark.text,
      );
      const each = spark.lambda(
        (c) => `IF(length(upper(${c})) = 1, upper(${c}), translate(${c}, ${small}, ${capital}))`,
      );
      return `IF(length(upper(${text})) = length(${text}), upper(${text}), array_join(transform(regexp_extract_all(${text}, '(?s).', 0), ${each}), ''))`;
    },
    run: ({ kernels, state, to, inputs: [text], data, rows }) =>
      kernels.changeCase(state, to.values, text.values, data, isUpper, rows),
  });
}

const LOWER = toCase("lower", false);

const UPPER = toCase("upper", true);

export function inCase(name: "lower" | "upper", text: Expression): Expression {
  tables ??= deriveTables();
  return callOf(name === "lower" ? LOWER : UPPER, STRING, [text], { data: tables[name] });
}

export const TEXT_FUNCTIONS = [
  {
    names: ["trim", "btrim"],
    method: "trim",
    arity: [1, 2],
    doc: "Takes the code points of a second string off both ends. By default those are spaces of any width, but not tabs or line ends.",
    bind: trimBinder("trim", true, true),
  },
  {
    names: ["ltrim"],
    method: "ltrim",
    arity: [1, 2],
    doc: "As `trim`, at the start.",
    bind: trimBinder("ltrim", true, false),
  },
  {
    names: ["rtrim"],
    method: "rtrim",
    arity: [1, 2],
    doc: "As `trim`, at the end.",
    bind: trimBinder("rtrim", false, true),
  },
  {
    names: ["length", "len", "char_length", "character_length"],
    method: "length",
    arity: [1, 1],
    doc: "The code points of a string, the bytes of a binary, the items of a list or the entries of a map.",
    bind: length,
  },
  {
    names: ["substring", "substr"],
    method: "substring",
    arity: [2, 3],
    doc: "The part of a string from a start, perhaps of a length. The first code point is at 1 and the last at -1.",
    bind: substring,
  },
  {
    names: ["replace"],
    method: "replace",
    arity: [3, 3],
    doc: "The first string, with the third in place of each occurrence of the second. An empty string occurs nowhere.",
    bind: replace,
  },
  {
    names: ["concat"],
    method: "concat",
    arity: [1, Infinity],
    doc: "Casts each argument to a string and joins them. It skips nulls, and so is never null itself. Of lists it is `list_concat`.",
    bind: concat,
  },
  {
    names: ["||"],
    syntax: "a || b",
    method: "concatStrict",
    arity: [2, Infinity],
    doc: "As `concat`, but null if either is. Two binaries make a binary, and two lists a list.",
    bind: concatStrict,
  },
  {
    names: ["lower", "lcase"],
    method: "lower",
    arity: [1, 1],
    doc: 'In small letters. "İ" becomes "i", and "Σ" is "σ" even at the end of a word.',
    bind: (what, [text]) => inCase("lower", asText(what, text)),
  },
  {
    names: ["upper", "ucase"],
    method: "upper",
    arity: [1, 1],
    doc: 'In capitals. "ß" becomes "ẞ", and a letter with no single capital, such as "ﬁ", stays.',
    bind: (what, [text]) => inCase("upper", asText(what, text)),
  },
] as const satisfies readonly ScalarFunction[];
