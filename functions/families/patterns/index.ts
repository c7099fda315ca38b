// The functions of regular expressions and globs. They have an engine of their own, since re2js took seven times
// DuckDB's time to extract a group from strings that were already decoded. A pattern is parsed (syntax.ts), and
// compiled to instructions on code points and then to a whole DFA (automata.ts) while the query is planned. Pike's
// machine runs the instructions where the DFA would be too large.

import type { DataType } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { clamp } from "../../../memory/sizes.ts";
import { defineByRow, escaper, readBytes } from "../../by-row.ts";
import { describe } from "../../describe.ts";
import type { Call, Expression } from "../../expression.ts";
import { foldConstants } from "../../fold.ts";
import type { Binder, ScalarFunction } from "../../operation.ts";
import { callOf, type Operation, wrongType } from "../../operation.ts";
import { bindCall } from "../../registry.ts";
import { asText, constantText, wholeNumberOption } from "../../scalar/inputs.ts";
import { constantItems } from "../../scalar/nested.ts";
import { constantOf, literalOf } from "../../types/constants.ts";
import { BOOL, INT64, STRING, STRINGS } from "../../types/exact-types.ts";
import { widen } from "../../types/widen.ts";
import {
  type Compiled,
  compilePattern,
  EXTRACT,
  EXTRACT_ALL,
  EXTRACT_STRUCT,
  MATCHES,
  REPLACE,
  type Search,
  SPLIT,
} from "./searches.ts";
import { BadPattern } from "./syntax.ts";

/** The last that a replacement or `regexp_extract` can name. */
const LAST_DIGIT = 9;
/** Each thread of a search carries the places of all the groups that are kept. */
const LAST_GROUP = 99;
/** @param own the option letters that only this function has */
function searchOf(what: string, options: Expression | undefined, groups: number, own = ""): Search {
  const letters = options === undefined ? "" : constantText(options);
  if (
    options &&
    (letters === undefined || [...letters].some((letter) => !`cilmnps${own} \t\n`.includes(letter)))
  )
    throw wrongType(what, `constant options of the letters ${[...`cilmnps${own}`].join(", ")}`, options);
  const given = letters ?? "";
  const flags = (/i[^c]*$/.test(given) ? "i" : "") + (/s[^mnp]*$/.test(given) ? "s" : "");
  const refusal = `${what} would read one row's text too many times over: after each match, its pattern looks far ahead for a longer one. Bound that repetition, as in {0,100}.`;
  return {
    dialect: given.includes("l") ? "literal" : "regular",
    flags,
    isWhole: false,
    groups,
    letters: given,
    refusal,
  };
}

function compileConstant(what: string, pattern: Expression, search: Search): Compiled | undefined {
  const text = constantText(pattern);
  try {
    return text === undefined ? undefined : compilePattern(text, search);
  } catch (thrown) {
    if (!(thrown instanceof BadPattern)) throw thrown;
    throw new SpillwayError(
      "INVALID_QUERY",
      `The pattern ${describe(pattern)} of ${what} ${thrown.message}.`,
    );
  }
}

/** @param needed the last group that a constant pattern must have */
function searchCall(
  what: string,
  operation: Operation<Search>,
  type: DataType,
  [text, pattern, ...others]: readonly Expression[],
  search: Search,
  needed = 0,
): Call {
  const inputs = [asText(what, text), asText(what, pattern), ...others];
  const compiled = compileConstant(what, inputs[1], search);
  if (compiled && compiled.groups < needed)
    throw new SpillwayError(
      "INVALID_QUERY",
      `The pattern ${describe(pattern)} of ${what} has no group ${needed}.`,
    );
  const isRepeated = operation === EXTRACT_ALL || operation === SPLIT || search.letters.includes("g");
  const mayFail = !compiled || isRepeated || others.some((input) => constantText(input) === undefined);
  const shown = inputs.map((_, place) => `$${place}`).join(", ");
  const template = what.endsWith("()") ? `${what.slice(0, -1)}${shown})` : `($0 ${what.toLowerCase()} $1)`;
  return callOf(operation, type, inputs, { detail: search, data: compiled?.bytes, mayFail, template });
}

function testBinder(particulars: Partial<Search>): Binder {
  return (what, [text, pattern, options]) => {
    const search = { ...searchOf(what, options, 0), ...particulars };
    const isPlain =
      !search.isWhole && search.flags === "" && !/[\\.*+?()|[{^$]/.test(constantText(pattern) ?? ".");
    return isPlain
      ? bindCall("contains", [asText(what, text), pattern])
      : searchCall(what, MATCHES, BOOL, [text, pattern], search);
  };
}

function negated(bind: Binder): Binder {
  return (what, ...call) => bindCall("not", [bind(what.slice(1), ...call)]);
}

function namesOf(what: string, given: Expression): string[] {
  const names = constantItems(given, LAST_GROUP)?.map(constantText) ?? [];
  const areDifferent = new Set(names.map((name) => name?.toLowerCase())).size === names.length;
  if (names.length > 0 && areDifferent && names.every((name) => name !== undefined)) return names;
  throw wrongType(what, `a constant list of 1 to ${LAST_GROUP} different names`, given);
}

/** A call that gives the first groups as a struct, or a list of such structs. */
function byNames(
  what: string,
  operation: Operation<Search>,
  [text, pattern, list, options]: readonly Expression[],
): Expression {
  const members = namesOf(what, list).map((name) => ({ name, type: STRING }));
  if (constantText(pattern) === undefined)
    throw wrongType(what, "a constant pattern for a list of names", pattern);
  const struct: DataType = { kind: "struct", members };
  const search = searchOf(what, options, members.length + 1, operation === EXTRACT_ALL ? "" : "k");
  const type: DataType = operation === EXTRACT_ALL ? { kind: "list", item: struct } : struct;
  return searchCall(what, operation, type, [text, pattern], search, members.length);
}

const extract: Binder = (what, inputs) => {
  const [text, pattern, ...rest] = inputs;
  if (rest[0]?.type.kind === "list") return byNames(what, EXTRACT_STRUCT, inputs);
  const [given = literalOf(0), options] =
    rest.length === 1 && rest[0].type.kind === "string" ? [undefined, rest[0]] : rest;
  if (given.type.kind === "null") return constantOf(STRING, null);
  const folded = foldConstants(given);
  // As in DuckDB, a null integer is a group that no pattern has.
  const isNull = folded.kind === "constant" && folded.value === null;
  const group = isNull ? -1 : wholeNumberOption(what, "group", given);
  if (!isNull && (group < 0 || group > LAST_DIGIT))
    throw wrongType(what, `a group from 0 to ${LAST_DIGIT}`, given);
  return searchCall(what, EXTRACT, STRING, [text, pattern], searchOf(what, options, group + 1, "k"));
};

const extractAll: Binder = (what, inputs) => {
  const [text, pattern, given = literalOf(0), options] = inputs;
  if (given.type.kind === "list") return byNames(what, EXTRACT_ALL, inputs);
  if (given.type.kind !== "int" && given.type.kind !== "null")
    throw wrongType(what, "a group's number or a list of names", given);
  const group = foldConstants(widen(given, INT64, "saturate"));
  const last = group.kind === "constant" ? clamp(Number(group.value), 0, LAST_GROUP) : LAST_GROUP;
  return searchCall(what, EXTRACT_ALL, STRINGS, [text, pattern, group], searchOf(what, options, last + 1));
};

const replace: Binder = (what, [text, pattern, given, options]) => {
  const replacement = asText(what, given);
  const constant = constantText(replacement);
  let needed = 0;
  for (const [, escaped] of constant?.matchAll(/\\(.?)/gs) ?? []) {
    if (!/[\d\\]/.test(escaped))
      throw wrongType(what, "a digit or another backslash after each backslash of its replacement", given);
    needed = Math.max(needed, Number(escaped) || 0);
  }
  const search = searchOf(what, options, 1 + (constant === undefined ? LAST_DIGIT : needed), "g");
  return searchCall(what, REPLACE, STRING, [text, pattern, replacement], search, needed);
};

const split: Binder = (what, [text, pattern, options]) => {
  const parts = searchCall(what, SPLIT, STRINGS, [text, pattern], searchOf(what, options, 1));
  if (constantText(pattern) !== undefined) return parts;
  // A null pattern splits nowhere, as does one that cannot match.
  const whole = searchCall(what, SPLIT, STRINGS, [text, literalOf("$a")], searchOf(what, undefined, 1));
  return bindCall("coalesce", [parts, whole]);
};

const ESCAPE = defineByRow("regexp_escape", [readBytes], () =>
  escaper((byte) => {
    const character = String.fromCharCode(byte);
    if (byte === 0) return "\\x00";
    return /(?!\w)\p{ASCII}/u.test(character) ? `\\${character}` : undefined;
  }),
);

export const FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["regexp_matches"],
    arity: [2, 3],
    doc: "Whether a [pattern](expressions.md#patterns) matches anywhere in the string, given any options. It is also written `a ~ pattern`.",
    bind: testBinder({}),
  },
  {
    names: ["~*"],
    syntax: "a ~* pattern",
    arity: [2, 2],
    doc: "The same, in any case.",
    bind: testBinder({ flags: "i" }),
  },
  {
    names: ["!~"],
    syntax: "a !~ pattern",
    arity: [2, 2],
    doc: "The opposite of `~`.",
    bind: negated(testBinder({})),
  },
  {
    names: ["!~*"],
    syntax: "a !~* pattern",
    arity: [2, 2],
    doc: "The opposite of `~*`.",
    bind: negated(testBinder({ flags: "i" })),
  },
  {
    names: ["similar to", "regexp_full_match"],
    syntax: "a SIMILAR TO pattern",
    arity: [2, 3],
    doc: "Whether the pattern matches the whole string, given any options.",
    bind: testBinder({ isWhole: true }),
  },
  {
    names: ["glob"],
    syntax: "a GLOB pattern",
    arity: [2, 2],
    doc: "Whether the whole string fits. `*` is any run of code points, `?` is one, `[a-z]` and `[!a-z]` are one of a set or not of it, and `\\` escapes. DuckDB counts bytes.",
    bind: testBinder({ dialect: "glob", isWhole: true }),
  },
  {
    names: ["regexp_extract"],
    arity: [2, 4],
    doc: "Of `(string, pattern, group, options)`: the first match, or its group from 1 to 9, or else `''`. A list of names gives a struct of the first groups. The option `k` keeps a string with no match.",
    bind: extract,
  },
  {
    names: ["regexp_extract_all"],
    arity: [2, 4],
    doc: "A list of the same for every match, with groups up to 99. One that took no part is null.",
    bind: extractAll,
  },
  {
    names: ["regexp_replace"],
    arity: [3, 4],
    doc: "Of `(string, pattern, replacement, options)`: replaces the first match, or with the option `g` all. `\\0` is the match, `\\1` to `\\9` its groups, and `\\\\` a backslash.",
    bind: replace,
  },
  {
    names: ["regexp_split_to_array", "string_split_regex", "str_split_regex"],
    arity: [2, 3],
    doc: "A list of the parts between matches, given any options. An empty pattern splits into code points, and a null one nowhere. `regexp_split_to_table` unnests it.",
    bind: split,
  },
  {
    names: ["regexp_escape"],
    arity: [1, 1],
    doc: "A pattern that matches just this string.",
    bind: (what, [text]) => callOf(ESCAPE, STRING, [asText(what, text)], {}),
  },
];
