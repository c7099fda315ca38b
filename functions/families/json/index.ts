// The functions of JSON in strings. One step checks a document, and all the calls on it share that. They then skip
// through its text, and build no tree.

import { parseType } from "../../../columns/type-names.ts";
import { type DataType, isNested, JSON_TEXT } from "../../../columns/types.ts";
import {
  AS_JSON,
  AS_KEYS,
  AS_LENGTH,
  AS_PRESENCE,
  AS_SCALAR,
  AS_TEXT,
  AS_TYPE,
  MOST_LEVELS,
} from "../../../kernels/families/json/layout.ts";
import { COALESCE } from "../../branching.ts";
import { defineByRow, RowFault, readNumber, readText } from "../../by-row.ts";
import { castTo } from "../../casts/cast.ts";
import { describe, inTemplate } from "../../describe.ts";
import type { Expression } from "../../expression.ts";
import { foldConstants, knownValue } from "../../fold.ts";
import type { Binder, ScalarFunction } from "../../operation.ts";
import { callOf, wrongType } from "../../operation.ts";
import { asText, constantText, signature } from "../../scalar/inputs.ts";
import { constantItems } from "../../scalar/nested.ts";
import { literalOf } from "../../types/constants.ts";
import {
  BINARY,
  BOOL,
  decimalOf,
  FLOAT64,
  INT64,
  isExactNumber,
  scaleOf,
  UINT64,
  wholeDigitsOf,
} from "../../types/exact-types.ts";
import { listOf } from "../../types/members.ts";
import { widen } from "../../types/widen.ts";
import { arrayOf, fromJson, objectOf, toJson, unlessNull } from "./conversions.ts";
import {
  asDocument,
  byIndex,
  byKey,
  CONTAINS,
  hasWildcard,
  IS_VALID,
  MERGE,
  MOST_STEPS,
  type PathStep,
  parsePath,
  pathBytes,
  read,
} from "./documents.ts";

export { castJson } from "./conversions.ts";

const MOST_PATHS = 1000;

const PATH_OF_TEXT = defineByRow("json_path", [readText], () => (text) => {
  const steps = parsePath(text);
  return steps && !hasWildcard(steps) ? pathBytes(steps) : RowFault.MALFORMED;
});

const PATH_OF_INDEX = defineByRow("json_index", [readNumber], () => (index) => pathBytes([byIndex(index)]));

function pathOf(what: string, given: Expression): readonly PathStep[] | Expression {
  if (given.type.kind === "int")
    return foldConstants(
      callOf(PATH_OF_INDEX, BINARY, [widen(given, INT64, "saturate")], { template: "$0" }),
    );
  if (given.type.kind !== "string" && given.type.kind !== "null")
    throw wrongType(
      what,
      "a path, an index or a list of paths",
      given,
      what === "->" ? "Put brackets around it, as in (a -> 'b') = '1'." : "",
    );
  const text = constantText(given);
  if (text === undefined)
    return callOf(PATH_OF_TEXT, BINARY, [asText(what, given)], { mayFail: true, template: "path($0)" });
  const steps = parsePath(text);
  if (steps) return steps;
  throw wrongType(what, `a path of at most ${MOST_STEPS} steps and one "..", such as '$.a[0]."b c"'`, given);
}

function documentOf(what: string, input: Expression): Expression {
  return asDocument(what, isNested(input.type) ? toJson(input) : input);
}

function readAt(what: string, document: Expression, path: Expression, reading: number): Expression {
  const shown = inTemplate(describe(path));
  const template = what.endsWith("()") ? `${what.slice(0, -1)}$0, ${shown})` : `($0 ${what} ${shown})`;
  return read(document, pathOf(what, path), reading, template);
}

function readingBinder(reading: number): Binder {
  return (what, [input, given = literalOf("$")]) => {
    const document = documentOf(what, input);
    if (given.type.kind !== "list") return readAt(what, document, given, reading);
    const paths = constantItems(given, MOST_PATHS);
    const isPlain = (text: string | undefined): boolean =>
      text !== undefined && !hasWildcard(parsePath(text) ?? []);
    if (!paths?.map(constantText).every(isPlain))
      throw wrongType(what, `a constant list of up to ${MOST_PATHS} paths with no wildcard`, given);
    return unlessNull(document, listOf(paths.map((path) => readAt(what, document, path, reading))));
  };
}

/** `json.key`. */
export function jsonMember(input: Expression, name: string): Expression {
  return read(asDocument("A field", input), [byKey(name)], AS_JSON, `$0.${inTemplate(name)}`);
}

/** `json[path]`. */
export function jsonAt(input: Expression, path: Expression): Expression {
  return readAt("->", asDocument("->", input), path, AS_JSON);
}

/** The engine's limit on types inside each other. */
const DEEPEST_TYPE = 64;

function transformBinder(orNull: boolean): Binder {
  return (what, [input, structure], { typeNamed = parseType }) => {
    const refusal = (): Error =>
      wrongType(what, `a constant structure, such as '{"a": ["INTEGER"]}'`, structure);
    const typeOf = (part: unknown, depth: number): DataType => {
      if (typeof part === "string") return typeNamed(part);
      const entries =
        typeof part === "object" && part !== null && depth < DEEPEST_TYPE ? Object.entries(part) : [];
      const members = entries.map(([name, inner]) => ({
        name: name.slice(1),
        type: typeOf(inner, depth + 1),
      }));
      if (members.length === 0 || (Array.isArray(part) && members.length > 1)) throw refusal();
      return Array.isArray(part) ? { kind: "list", item: members[0].type } : { kind: "struct", members };
    };
    // With a letter before each key, those that are numbers keep their places.
    const text = (constantText(structure) ?? "").replaceAll(
      /"((?:[^"\\]|\\.)*)"?(\s*:)?/gs,
      (all, key, colon) => (colon ? `"k${key}":` : all),
    );
    try {
      return fromJson(documentOf(what, input), typeOf(JSON.parse(text), 0), orNull);
    } catch (error) {
      throw error instanceof SyntaxError ? refusal() : error;
    }
  };
}

const jsonObject: Binder = (what, inputs) => {
  if (inputs.length % 2 === 1) throw wrongType(what, "a value after each key", inputs[inputs.length - 1]);
  const [keys, values] = [0, 1].map((turn) => inputs.filter((_, place) => place % 2 === turn));
  return objectOf(
    keys.map((key) => asText(what, key)),
    values,
  );
};

/** The error for a row that takes too many steps. */
function tooLong(what: string): string {
  return `${what} would read one row's documents too many times over. Take smaller parts of them with -> first.`;
}

function compact(what: string, input: Expression): Expression {
  return read(documentOf(what, input), [], AS_JSON);
}

const contains: Binder = (what, inputs) =>
  signature(CONTAINS, [compact], BOOL, { detail: tooLong(what), mayFail: true })(what, inputs);

const mergePatch: Binder = (what, inputs) =>
  inputs
    .map((input) => compact(what, input))
    .reduce((target, patch) => {
      const merged = callOf(MERGE, JSON_TEXT, [target, patch], { detail: tooLong(what), mayFail: true });
      return callOf(COALESCE, JSON_TEXT, [merged, patch], { template: "$0" });
    });

/** A float64 is exact for each integer below this. */
const EXACT_IN_FLOAT = 2 ** 53;

/** JSON as what it is compared with. A number is not rounded to the other's type, as it is in DuckDB. */
export function comparedWith(what: string, json: Expression, other: Expression): Expression {
  const { type } = other;
  if (type.kind === "string" && constantText(other) !== undefined && json.kind !== "column")
    if (knownValue(callOf(IS_VALID, BOOL, [other], {})) === false)
      throw wrongType(what, "JSON beside JSON", other, "To compare text, take it with ->> and not ->.");
  if (["string", "binary", "null"].includes(type.kind)) return json;
  if (!isExactNumber(type)) return castTo(json, type);
  const digits = Math.max(wholeDigitsOf(type), wholeDigitsOf(UINT64));
  const isShort = Math.abs(Number(knownValue(other))) < EXACT_IN_FLOAT;
  return castTo(json, isShort ? FLOAT64 : decimalOf(38, Math.max(38 - digits, scaleOf(type))));
}

export const FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["->", "json_extract", "json_extract_path"],
    syntax: "a -> path",
    arity: [2, 2],
    doc: "The JSON at a [path](expressions.md#json), without white space; null if nothing is there. Of a JSON value, it is also written `a.key` and `a[path]`.",
    bind: readingBinder(AS_JSON),
  },
  {
    names: ["->>", "json_extract_string", "json_extract_path_text"],
    syntax: "a ->> path",
    arity: [2, 2],
    doc: "The same as a string: JSON's strings lose their quotes, and its null is null.",
    bind: readingBinder(AS_TEXT),
  },
  {
    names: ["json_value"],
    arity: [2, 2],
    doc: "As `->`, but null for JSON's null, an object or an array.",
    bind: readingBinder(AS_SCALAR),
  },
  {
    names: ["json_exists"],
    arity: [2, 2],
    doc: "Whether anything is at the path.",
    bind: readingBinder(AS_PRESENCE),
  },
  {
    names: ["json_type"],
    arity: [1, 2],
    doc: "`OBJECT`, `ARRAY`, `VARCHAR`, `UBIGINT`, `BIGINT`, `DOUBLE`, `BOOLEAN` or `NULL`, for the whole or at a path.",
    bind: readingBinder(AS_TYPE),
  },
  {
    names: ["json_array_length"],
    arity: [1, 2],
    doc: "The items of the whole or at a path; 0 for what is no array.",
    bind: readingBinder(AS_LENGTH),
  },
  {
    names: ["json_keys"],
    arity: [1, 2],
    doc: "A list of the keys of the whole or at a path; empty for what is no object.",
    bind: readingBinder(AS_KEYS),
  },
  {
    names: ["json_valid"],
    arity: [1, 1],
    doc: `Whether the string is JSON of at most ${MOST_LEVELS} levels. \`NaN\`, \`Infinity\` and a comma before a closing bracket pass.`,
    bind: (what, [text]) => callOf(IS_VALID, BOOL, [asText(what, text)], {}),
  },
  {
    names: ["json"],
    arity: [1, 1],
    doc: "The string as JSON, without white space.",
    bind: readingBinder(AS_JSON),
  },
  {
    names: ["to_json", "json_quote", "array_to_json", "row_to_json"],
    arity: [1, 1],
    doc: "Any value as JSON. A struct or a map is an object, a row is an array, and a date or the like is its text.",
    bind: (_, [input]) => toJson(input),
  },
  {
    names: ["json_array"],
    arity: [0, Infinity],
    doc: "An array of its arguments, nulls too.",
    bind: (_, inputs) => arrayOf(inputs),
  },
  {
    names: ["json_object"],
    arity: [0, Infinity],
    doc: "An object of its keys and values, in turn. A null key is an error.",
    bind: jsonObject,
  },
  {
    names: ["json_contains"],
    arity: [2, 2],
    doc: "Whether the second is anywhere in the first, where objects may have more members and arrays more items, in any order.",
    bind: contains,
  },
  {
    names: ["json_merge_patch"],
    arity: [2, Infinity],
    doc: "The first with each of the others applied to it, as in RFC 7396: members are merged, and one that is JSON's null is removed.",
    bind: mergePatch,
  },
  {
    names: ["json_transform", "from_json"],
    arity: [2, 2],
    doc: 'The JSON as the type of a constant structure, such as `\'{"a": ["INTEGER"]}\'`, with a null for each part that does not fit.',
    bind: transformBinder(true),
  },
  {
    names: ["json_transform_strict", "from_json_strict"],
    arity: [2, 2],
    doc: "The same, but such a part is an error.",
    bind: transformBinder(false),
  },
];
