import { SpillwayError } from "../../../errors/spillway-error.ts";
import { functionNamed } from "../../../functions/names.ts";
import { applyFunction, checkArity } from "../../../functions/registry.ts";
import type { Operand } from "../../typing/arguments.ts";
import type { Between, FieldOf, IfNumber, ItemOf, ListOf, NumberLike, OneOf } from "../../typing/formulas.ts";
import type { Demand, Needs, OperandNeeds } from "../../typing/needs.ts";
import type { Int64 } from "../../typing/values.ts";
import { operandNode } from "../arguments.ts";
import { type Unbound, unboundCall } from "../unbound.ts";
import type { Strict } from "./calls.ts";
import { TimeMethods } from "./time.ts";

type EachNeeds<Given extends unknown[], Takes> = {
  [Place in keyof Given]: Takes[Place & keyof Takes] extends infer Wanted extends Demand | undefined
    ? OperandNeeds<Given[Place], Wanted & Demand>
    : never;
}[number] &
  string;

/** `Wanted` is demanded of the subject, and `Takes` of the arguments. `unknown` demands nothing. */
type Method<Formula, Names extends string, Wanted, Value, Takes extends unknown[] = []> = <
  Given extends { [Place in keyof Takes]: Operand },
>(
  ...operands: Given
) => Strict<
  Value,
  Formula,
  Names | (Wanted extends Demand ? Needs<Formula, Wanted> : never) | EachNeeds<Given, Takes>,
  Given[number]
>;

// biome-ignore format: a table
const NAMES = [
  "left", "right", "instr", "splitPart", "stringSplit", "lpad", "rpad", "ltrim", "rtrim", "repeat", "reverse",
  "translate", "stripAccents", "nfcNormalize", "levenshtein", "jaroWinklerSimilarity", "urlEncode",
  "urlDecode", "hex", "toBase64", "fromBase64", "md5", "sha1", "sha256",
  "regexpMatches", "regexpFullMatch", "regexpExtract", "regexpExtractAll", "regexpReplace",
  "regexpSplitToArray",
  "strftime", "strptime", "tryStrptime", "timeBucket", "epochMs", "toTimestamp", "lastDay", "dayname",
  "monthname",
  "pow", "sqrt", "cbrt", "exp", "ln", "log2", "log10", "sin", "cos", "tan", "sign", "trunc", "isnan", "isinf",
  "isfinite",
  "jsonExtract", "jsonExtractString", "jsonArrayLength", "jsonKeys", "jsonValid", "toJson",
  "listExtract", "listContains", "listPosition", "listHasAny", "listHasAll", "listSlice", "listSort",
  "listDistinct", "listReverse", "listSum", "listAvg", "listMin", "listMax", "arrayToString", "flatten",
  "mapKeys", "mapValues", "mapContains",
] satisfies (keyof EverydayMethods<unknown, string>)[];

function unboundByName(method: string, subject: Unbound, operands: readonly unknown[]): Unbound {
  const what = `${method}()`;
  const definition = functionNamed(method.replaceAll(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`));
  if (!definition || "plan" in definition || "define" in definition)
    throw new SpillwayError("INTERNAL", `${what} has no function.`);
  const given = operands.slice(0, operands.findLastIndex((operand) => operand !== undefined) + 1);
  const [least, most] = definition.arity;
  checkArity({ ...definition, arity: [Math.max(least - 1, 0), most - 1] }, what, given.length);
  const inputs = given.map((operand) => operandNode(`Each argument of ${what}`, operand));
  // SQL has the width first.
  const place = method === "timeBucket" ? 1 : 0;
  return unboundCall(method, inputs.toSpliced(place, 0, subject), (bound, setting) =>
    applyFunction(definition, what, bound, setting),
  );
}

/** Each is the function that SQL has by that name in snake case. */
export abstract class EverydayMethods<Formula, Names extends string> extends TimeMethods<Formula, Names> {
  /** The first characters. A negative count leaves out as many at the end. */
  declare readonly left: Method<Formula, Names, "text", string, [count: "a number"]>;
  /** The last characters. A negative count leaves out as many at the start. */
  declare readonly right: Method<Formula, Names, "text", string, [count: "a number"]>;
  /** Where the part first is, from 1, or else 0. */
  declare readonly instr: Method<Formula, Names, "text", Int64, [part: "text"]>;
  /** One of the parts between separators, from 1, or from -1 at the end. */
  declare readonly splitPart: Method<Formula, Names, "text", string, [separator: "text", place: "a number"]>;
  /** The parts between separators. */
  declare readonly stringSplit: Method<Formula, Names, "text", string[], [separator: "text"]>;
  /** Cut to a length, or filled up to it at the start. */
  declare readonly lpad: Method<Formula, Names, "text", string, [length: "a number", fill?: "text"]>;
  /** Cut to a length, or filled up to it at the end. */
  declare readonly rpad: Method<Formula, Names, "text", string, [length: "a number", fill?: "text"]>;
  /** As `trim`, at the start. */
  declare readonly ltrim: Method<Formula, Names, "text", string, [characters?: "text"]>;
  /** As `trim`, at the end. */
  declare readonly rtrim: Method<Formula, Names, "text", string, [characters?: "text"]>;
  /** So many times over. */
  declare readonly repeat: Method<Formula, Names, "text or bytes", OneOf<Formula>, [count: "a number"]>;
  /** The graphemes, last first. */
  declare readonly reverse: Method<Formula, Names, "text", string>;
  /** With each character of `from` changed to the one at its place in `to`. */
  declare readonly translate: Method<Formula, Names, "text", string, [from: "text", to: "text"]>;
  /** Without accents. */
  declare readonly stripAccents: Method<Formula, Names, "text", string>;
  /** In Unicode's composed form. */
  declare readonly nfcNormalize: Method<Formula, Names, "text", string>;
  /** The fewest edits of bytes that make the other of it. */
  declare readonly levenshtein: Method<Formula, Names, "text", Int64, [other: "text"]>;
  /** How alike the two are, from 0 to 1. */
  declare readonly jaroWinklerSimilarity: Method<Formula, Names, "text", number, [other: "text"]>;
  /** With `%` escapes. */
  declare readonly urlEncode: Method<Formula, Names, "text", string>;
  /** With its `%` escapes read. */
  declare readonly urlDecode: Method<Formula, Names, "text", string>;
  /** Text, bytes or an integer in hexadecimal. */
  declare readonly hex: Method<Formula, Names, unknown, string>;
  /** In Base64. */
  declare readonly toBase64: Method<Formula, Names, "text or bytes", string>;
  /** The bytes that Base64 spells. */
  declare readonly fromBase64: Method<Formula, Names, "text", Uint8Array>;
  /** The MD5 digest, in hexadecimal. */
  declare readonly md5: Method<Formula, Names, "text or bytes", string>;
  /** The SHA-1 digest, in hexadecimal. */
  declare readonly sha1: Method<Formula, Names, "text or bytes", string>;
  /** The SHA-256 digest, in hexadecimal. */
  declare readonly sha256: Method<Formula, Names, "text or bytes", string>;

  /** Whether a pattern, in RE2's syntax, matches anywhere. */
  declare readonly regexpMatches: Method<
    Formula,
    Names,
    "text",
    boolean,
    [pattern: "text", options?: "text"]
  >;
  /** Whether it matches the whole text. */
  declare readonly regexpFullMatch: Method<
    Formula,
    Names,
    "text",
    boolean,
    [pattern: "text", options?: "text"]
  >;
  /** The first match, or a group of it, or else the empty string. */
  declare readonly regexpExtract: Method<
    Formula,
    Names,
    "text",
    string,
    [pattern: "text", group?: unknown, options?: "text"]
  >;
  /** Every match, or a group of each. */
  declare readonly regexpExtractAll: Method<
    Formula,
    Names,
    "text",
    (string | null)[],
    [pattern: "text", group?: "a number", options?: "text"]
  >;
  /** With the first match replaced, or with the option `"g"` all. */
  declare readonly regexpReplace: Method<
    Formula,
    Names,
    "text",
    string,
    [pattern: "text", replacement: "text", options?: "text"]
  >;
  /** The parts between matches. */
  declare readonly regexpSplitToArray: Method<
    Formula,
    Names,
    "text",
    string[],
    [pattern: "text", options?: "text"]
  >;

  /** As text, in a format such as `"%Y-%m"`. */
  declare readonly strftime: Method<Formula, Names, "a time", string, [format: "text"]>;
  /** The timestamp that it spells in a format. */
  declare readonly strptime: Method<Formula, Names, "text", Date, [format: "text"]>;
  /** The same, or null where it spells none. */
  declare readonly tryStrptime: Method<Formula, Names, "text", Date | null, [format: "text"]>;
  /** The start of its bucket, of a width such as `"15 minutes"`. */
  declare readonly timeBucket: Method<
    Formula,
    Names,
    "a time",
    Between<Formula>,
    [width: "a time", origin?: unknown]
  >;
  /** The milliseconds of a time since 1970, or the timestamp of so many. */
  declare readonly epochMs: Method<Formula, Names, "a number or a time", IfNumber<Formula, Date, Int64>>;
  /** The instant so many seconds after 1970. */
  declare readonly toTimestamp: Method<Formula, Names, "a number", Date>;
  /** The last date of its month. */
  declare readonly lastDay: Method<Formula, Names, "a time", string>;
  /** The weekday, in English. */
  declare readonly dayname: Method<Formula, Names, "a time", string>;
  /** The month, in English. */
  declare readonly monthname: Method<Formula, Names, "a time", string>;

  /** To a power. */
  declare readonly pow: Method<Formula, Names, "a number", number, [exponent: "a number"]>;
  /** The square root. */
  declare readonly sqrt: Method<Formula, Names, "a number", number>;
  /** The cube root. */
  declare readonly cbrt: Method<Formula, Names, "a number", number>;
  /** e to this power. */
  declare readonly exp: Method<Formula, Names, "a number", number>;
  /** The natural logarithm. */
  declare readonly ln: Method<Formula, Names, "a number", number>;
  /** The logarithm to base 2. */
  declare readonly log2: Method<Formula, Names, "a number", number>;
  /** The logarithm to base 10. */
  declare readonly log10: Method<Formula, Names, "a number", number>;
  /** The sine of radians. */
  declare readonly sin: Method<Formula, Names, "a number", number>;
  /** The cosine of radians. */
  declare readonly cos: Method<Formula, Names, "a number", number>;
  /** The tangent of radians. */
  declare readonly tan: Method<Formula, Names, "a number", number>;
  /** -1, 0 or 1. */
  declare readonly sign: Method<Formula, Names, "a number", number>;
  /** Cut towards zero. */
  declare readonly trunc: Method<Formula, Names, "a number", NumberLike<Formula>, [digits?: "a number"]>;
  /** Whether it is NaN. */
  declare readonly isnan: Method<Formula, Names, "a number", boolean>;
  /** Whether it is infinite. */
  declare readonly isinf: Method<Formula, Names, "a number or a time", boolean>;
  /** Whether it is neither NaN nor infinite. */
  declare readonly isfinite: Method<Formula, Names, "a number or a time", boolean>;

  /** The JSON at a path such as `"$.user.tags[0]"`. */
  declare readonly jsonExtract: Method<Formula, Names, unknown, string | null, [path: unknown]>;
  /** The same as text: a string loses its quotes. */
  declare readonly jsonExtractString: Method<Formula, Names, unknown, string | null, [path: unknown]>;
  /** The number of items of a JSON array. */
  declare readonly jsonArrayLength: Method<Formula, Names, unknown, Int64 | null, [path?: "text"]>;
  /** The keys of a JSON object. */
  declare readonly jsonKeys: Method<Formula, Names, unknown, string[] | null, [path?: "text"]>;
  /** Whether it is JSON. */
  declare readonly jsonValid: Method<Formula, Names, unknown, boolean>;
  /** Any value as JSON. */
  declare readonly toJson: Method<Formula, Names, unknown, string>;

  /** An item, from 1, or from -1 at the end. */
  declare readonly listExtract: Method<Formula, Names, "a list", ItemOf<Formula> | null, [place: "a number"]>;
  /** Whether it has the item. */
  declare readonly listContains: Method<Formula, Names, "a list", boolean, [item: unknown]>;
  /** The first place of the item, from 1. */
  declare readonly listPosition: Method<Formula, Names, "a list", Int64 | null, [item: unknown]>;
  /** Whether the two share an item. */
  declare readonly listHasAny: Method<Formula, Names, "a list", boolean, [other: "a list"]>;
  /** Whether it has each item of the other. */
  declare readonly listHasAll: Method<Formula, Names, "a list", boolean, [other: "a list"]>;
  /** The items from one place to another, both included. */
  declare readonly listSlice: Method<
    Formula,
    Names,
    "a list",
    OneOf<Formula>,
    [from: "a number", to: "a number", step?: "a number"]
  >;
  /** The items in order, or with `"desc"` greatest first. */
  declare readonly listSort: Method<
    Formula,
    Names,
    "a list",
    OneOf<Formula>,
    [order?: "text", nulls?: "text"]
  >;
  /** The first of each item, without nulls. */
  declare readonly listDistinct: Method<Formula, Names, "a list", OneOf<Formula>>;
  /** The items, last first. */
  declare readonly listReverse: Method<Formula, Names, "a list", OneOf<Formula>>;
  /** The sum of the items. */
  declare readonly listSum: Method<Formula, Names, "a list", NumberLike<ItemOf<Formula>> | null>;
  /** Their mean. */
  declare readonly listAvg: Method<Formula, Names, "a list", number | null>;
  /** The least item. */
  declare readonly listMin: Method<Formula, Names, "a list", ItemOf<Formula> | null>;
  /** The greatest item. */
  declare readonly listMax: Method<Formula, Names, "a list", ItemOf<Formula> | null>;
  /** The items as text, with a separator between them. */
  declare readonly arrayToString: Method<Formula, Names, "a list", string | null, [separator: "text"]>;
  /** The items of each list in it. */
  declare readonly flatten: Method<Formula, Names, "a list", ListOf<ItemOf<ItemOf<Formula>>>>;
  /** The keys of a map. */
  declare readonly mapKeys: Method<Formula, Names, "a map", ListOf<FieldOf<ItemOf<Formula>, "key">>>;
  /** The values of a map. */
  declare readonly mapValues: Method<Formula, Names, "a map", ListOf<FieldOf<ItemOf<Formula>, "value">>>;
  /** Whether a map has the key. */
  declare readonly mapContains: Method<Formula, Names, "a map", boolean, [key: unknown]>;

  static {
    for (const name of NAMES)
      Object.defineProperty(EverydayMethods.prototype, name, {
        configurable: true,
        writable: true,
        value(this: EverydayMethods<unknown, string>, ...operands: unknown[]) {
          return this.wrap(unboundByName(name, this.node, operands));
        },
      });
  }
}
