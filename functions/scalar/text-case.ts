// Each code point maps to one, whatever its neighbours and the locale. The tables are derived on first use from
// Node's own Unicode data, so they know the letters that this Node knows.

import { CASE_BLOCK_SIZE, CASE_PAGES } from "../../kernels/layout/vector-text.ts";
import type { ScalarFunction } from "../definition.ts";
import type { Expression } from "../expression.ts";
import { callOf, defineOperation, type Operation } from "../operation.ts";
import { STRING } from "../types/exact-types.ts";
import { asText } from "./inputs.ts";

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

/** Its data is a case table: see kernels/layout/vector-text.ts. */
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

export const CASE_FUNCTIONS = [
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
