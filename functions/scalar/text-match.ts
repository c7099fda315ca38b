// Conditions on strings. They compare code points as they are, with no normalization, and a null gives a null.

import { isNested } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { COUNT_SIZE } from "../../kernels/layout/batch.ts";
import { NO_ESCAPE } from "../../kernels/layout/vectors.ts";
import { describe, inTemplate } from "../describe.ts";
import type { Expression } from "../expression.ts";
import { family } from "../families.ts";
import { foldConstants } from "../fold.ts";
import {
  type Binder,
  callOf,
  defineOperation,
  type Operation,
  type ScalarFunction,
  wrongType,
} from "../operation.ts";
import { fitsPattern, quotedPattern } from "../spark-spelling.ts";
import { constantOf, literalOf } from "../types/constants.ts";
import { BOOL } from "../types/exact-types.ts";
import { compare } from "./comparisons.ts";
import { asText, constantText } from "./inputs.ts";
import { inCase } from "./text.ts";

const CONTAINS = defineOperation({
  name: "contains",
  spark: "contains($0, $1)",
  run: ({ kernels, to, inputs: [text, part], rows }) =>
    kernels.textsContain(to.values, text.values, part.values, rows),
});

function hasAffix(name: string, isSuffix: boolean): Operation {
  return defineOperation({
    name,
    spark: `${name.toLowerCase()}($0, $1)`,
    run: ({ kernels, to, inputs: [text, affix], rows }) =>
      kernels.textsHaveAffix(to.values, text.values, affix.values, isSuffix, rows),
  });
}

const STARTS_WITH = hasAffix("startsWith", false);

const ENDS_WITH = hasAffix("endsWith", true);

/** Its data is a prefix, a suffix, and as many parts between them as the detail says. */
const HAS_PARTS = defineOperation<number>({
  name: "hasParts",
  spark: ({ data }, spark) => {
    const pieces: string[] = [];
    for (
      let rest = Buffer.from(data ?? []);
      rest.length > 0;
      rest = rest.subarray(COUNT_SIZE + rest.readUInt32LE())
    )
      pieces.push(rest.toString("utf8", COUNT_SIZE, COUNT_SIZE + rest.readUInt32LE()));
    const [[text], [prefix, suffix, ...inner]] = [spark.inputs, pieces];
    if (prefix === "" && inner.length === 0) return `endswith(${text}, ${spark.text(suffix)})`;
    if (prefix + suffix === "" && inner.length === 1) return `contains(${text}, ${spark.text(inner[0])})`;
    // The first place of each part will do, so there is no going back.
    const parts = inner.map((part) => `(?>.*?${quotedPattern(part)})`).join("");
    return `startswith(${text}, ${spark.text(prefix)}) AND ${fitsPattern(text, `${quotedPattern(prefix)}${parts}.*${quotedPattern(suffix)}`, spark)}`;
  },
  run: ({ kernels, to, inputs: [text], data, detail, rows }) =>
    kernels.textsHaveParts(to.values, text.values, data, detail, rows),
});

/** The detail is the byte of the escape character, or `NO_ESCAPE`. */
const LIKE = defineOperation<number>({
  name: "like",
  spark: ({ inputs, detail }, spark) => {
    // Spark's own always has an escape character, and takes it only before a wildcard.
    const [[text, pattern], known] = [spark.inputs, constantText(inputs[1])];
    const escaped = detail === NO_ESCAPE ? "" : `\\u{${detail.toString(16)}}.|`;
    if (known !== undefined)
      return fitsPattern(
        text,
        known.replaceAll(new RegExp(`${escaped}.`, "gsu"), (token) =>
          token === "%" ? ".*" : token === "_" ? "." : quotedPattern([...token].at(-1) as string),
        ),
        spark,
      );
    if (escaped) return undefined;
    const quoted = `regexp_replace(${pattern}, ${spark.text("[\\p{Punct}&&[^%_]]")}, ${spark.text("\\\\$0")})`;
    return `rlike(${text}, concat(${spark.text("(?s)\\A")}, replace(replace(${quoted}, '_', '.'), '%', '.*'), ${spark.text("\\z")}))`;
  },
  usesHeap: true,
  run: ({ kernels, state, to, inputs: [text, pattern], detail, rows }) =>
    kernels.textsAreLike(state, to.values, text.values, pattern.values, detail, rows),
});

/** The plain text before, between and after a pattern's `%`s. Undefined if it has a `_` too. */
function piecesOf(what: string, pattern: string, escaper: string): string[] | undefined {
  const pieces = [""];
  let hasUnderscore = false;
  let isEscaped = false;
  for (const character of pattern) {
    if (isEscaped || (character !== escaper && character !== "%" && character !== "_"))
      pieces[pieces.length - 1] += character;
    else if (character !== escaper && character === "%") pieces.push("");
    else if (character !== escaper) hasUnderscore = true;
    isEscaped = !isEscaped && character === escaper;
  }
  if (!isEscaped) return hasUnderscore ? undefined : pieces;
  throw new SpillwayError(
    "INVALID_QUERY",
    `The pattern ${describe(literalOf(pattern))} of ${what} ends with its escape character. Write that twice to match it.`,
  );
}

function withLength(piece: string): Uint8Array {
  const bytes = Buffer.alloc(COUNT_SIZE + Buffer.byteLength(piece));
  bytes.writeUInt32LE(bytes.write(piece, COUNT_SIZE));
  return bytes;
}

function matchPieces(
  what: string,
  text: Expression,
  pieces: readonly string[],
  template: string,
): Expression {
  const prefix = pieces[0];
  if (pieces.length === 1) return compare("eq", what, text, literalOf(prefix));
  const suffix = pieces[pieces.length - 1];
  const inner = pieces.slice(1, -1).filter((piece) => piece !== "");
  if (inner.length === 0 && suffix === "") return callOf(STARTS_WITH, BOOL, [text, literalOf(prefix)], {});
  const data = Buffer.concat([prefix, suffix, ...inner].map(withLength));
  return callOf(HAS_PARTS, BOOL, [text], { detail: inner.length, data, template });
}

/** The escape character, "" for none, or null. */
function escaperOf(what: string, given: Expression | undefined): string | null {
  if (given === undefined) return "";
  const folded = foldConstants(asText(what, given));
  if (folded.kind === "constant" && folded.value === null) return null;
  const escaper = constantText(folded);
  if (escaper !== undefined && Buffer.byteLength(escaper) <= 1) return escaper;
  throw wrongType(what, "one constant ASCII character to escape with", given);
}

/**
 * The whole string must fit the pattern, in which `%` is any run of code points and `_` is just one. There is
 * no escape character unless a third input gives one: what follows it stands for itself, and something must.
 */
function likeBinder(ignoresCase: boolean): Binder {
  return (what, [givenText, givenPattern, givenEscaper]) => {
    const [text, pattern] = [givenText, givenPattern].map((input) =>
      ignoresCase ? inCase("lower", asText(what, input)) : asText(what, input),
    );
    const written = escaperOf(what, givenEscaper);
    if (written === null) return constantOf(BOOL, null);
    const escaper = ignoresCase ? written.toLowerCase() : written;
    const clause = escaper && ` escape ${inTemplate(JSON.stringify(escaper))}`;
    const constant = constantText(pattern);
    const pieces = constant === undefined ? undefined : piecesOf(what, constant, escaper);
    if (constant !== undefined && pieces) {
      const shown = inTemplate(describe(literalOf(constant)));
      return matchPieces(what, text, pieces, `($0 like ${shown}${clause})`);
    }
    return callOf(LIKE, BOOL, [text, pattern], {
      detail: escaper === "" ? NO_ESCAPE : escaper.charCodeAt(0),
      mayFail: escaper !== "" && constant === undefined,
      template: `($0 like $1${clause})`,
    });
  };
}

/** No character is special in the part, and every string has the empty one. */
function partBinder(operation: Operation): Binder {
  return (what, [text, part]) => callOf(operation, BOOL, [asText(what, text), asText(what, part)], {});
}

export const MATCH_FUNCTIONS = [
  {
    names: ["like", "like_escape"],
    syntax: "a LIKE pattern ESCAPE e",
    method: "like",
    arity: [2, 3],
    doc: "Whether the whole string fits. `%` is any run of code points and `_` is one, unless `e` comes before it.",
    bind: likeBinder(false),
  },
  {
    names: ["ilike", "ilike_escape"],
    syntax: "a ILIKE pattern ESCAPE e",
    method: "ilike",
    arity: [2, 3],
    doc: "As `LIKE`, after `lower` of the string and of the pattern.",
    bind: likeBinder(true),
  },
  {
    names: ["contains"],
    method: "contains",
    arity: [2, 2],
    doc: "Whether the first string has the second in it, a list has an item, or a map has a key.",
    bind: (what, inputs, setting) =>
      isNested(inputs[0].type)
        ? family("nested").contains(what, inputs)
        : partBinder(CONTAINS)(what, inputs, setting),
  },
  {
    names: ["^@", "starts_with", "prefix"],
    syntax: "a ^@ b",
    method: "startsWith",
    arity: [2, 2],
    doc: "Whether the first string begins with the second.",
    bind: partBinder(STARTS_WITH),
  },
  {
    names: ["ends_with", "suffix"],
    method: "endsWith",
    arity: [2, 2],
    doc: "Whether the first string ends with the second.",
    bind: partBinder(ENDS_WITH),
  },
] as const satisfies readonly ScalarFunction[];
