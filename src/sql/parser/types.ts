// The grammar of types' names.

import { bracketedList, isFunctionName, isLabel, NONE, nested, type Parser, type Parsing } from "./parser.ts";
import { UNITS, words } from "./tokens.ts";
import type { TypeName } from "./tree.ts";

type Member = TypeName["members"][number];

const MAY_VARY = words("bit char character nchar");
/** The words that follow the first in a type's name. */
const LATER_WORDS = words("precision varying char character with without time zone");
/** As many as `TIMESTAMP(3) WITH TIME ZONE[]` has, and a few more. */
const MOST_TOKENS_BEFORE_LITERAL = 12;

/** Whether a type and then a string come next. Until the string, `DECIMAL(4, 1) '1.5'` could be a call. */
export function beginsTypedLiteral(parser: Parser): boolean {
  let isInBrackets = false;
  for (let distance = 1; distance <= MOST_TOKENS_BEFORE_LITERAL; distance++) {
    const { kind, word } = parser.peek(distance);
    if (isInBrackets) {
      if (word === ")" || word === "]") isInBrackets = false;
      else if (kind !== "number" && word !== ",") return false;
    } else if (word === "(" || word === "[") isInBrackets = true;
    else if (!LATER_WORDS.has(word)) return kind === "string";
  }
  return false;
}

export function typeName(parser: Parser): Parsing<TypeName> {
  return nested(typeWithLists(parser));
}

function* typeWithLists(parser: Parser): Parsing<TypeName> {
  let type = yield* elementType(parser);
  for (;;) {
    const { at } = parser;
    const hasWord = parser.take("array");
    // Any other bracket is a subscript of the cast.
    const hasLength = parser.sees("[") && parser.peek().kind === "number" && parser.peek(2).word === "]";
    const hasBrackets = hasLength ? parser.take("[") : parser.take("[", "]");
    if (!hasWord && !hasBrackets) return type;
    const sizes = hasLength ? [size(parser)] : NONE;
    if (hasLength) parser.advance();
    parser.addLevel(at);
    type = { at: type.at, name: "list", sizes, members: [{ type }] };
  }
}

function* elementType(parser: Parser): Parsing<TypeName> {
  const { at } = parser;
  if (parser.sees("enum", "(")) parser.refuse("ENUM");
  const name = typeWords(parser);
  const hasBrackets = parser.sees("(");
  const hasFields = name === "struct" || name === "row" || name === "union";
  if (hasBrackets && (hasFields || name === "map" || name === "tuple")) {
    const members = yield* bracketedList(parser, hasFields ? field : member);
    parser.addLevel(at);
    return { at, name: name === "row" ? "struct" : name, sizes: NONE, members };
  }
  const sizes = hasBrackets && !parser.take("(", ")") ? yield* bracketedList(parser, listedSize) : NONE;
  const isTime = name === "time" || name === "timestamp";
  const hasZone = isTime && !parser.take("without", "time", "zone") && parser.take("with", "time", "zone");
  return { at, name: hasZone ? `${name} with time zone` : name, sizes, members: NONE };
}

function typeWords(parser: Parser): string {
  if (parser.sees("union", "(")) return parser.advance().word;
  if (parser.take("double", "precision")) return "double precision";
  if (parser.sees("national", "char") || parser.sees("national", "character")) parser.advance();
  const name = parser.name(isFunctionName).text.toLowerCase();
  if (MAY_VARY.has(name) && parser.take("varying")) return `${name} varying`;
  // As in DuckDB, the units of `INTERVAL DAY TO SECOND` change nothing.
  if (name === "interval" && UNITS.has(parser.token.word)) {
    parser.advance();
    if (parser.take("to")) parser.name(({ word }) => UNITS.has(word));
  }
  return name;
}

function* field(parser: Parser): Parsing<Member> {
  return { name: parser.name(isLabel), type: yield* typeName(parser) };
}

function* member(parser: Parser): Parsing<Member> {
  return { type: yield* typeName(parser) };
}

function size(parser: Parser): number {
  if (parser.token.kind !== "number" || !/^\d+$/.test(parser.token.value)) parser.fail();
  return Number(parser.advance().value);
}

function* listedSize(parser: Parser): Parsing<number> {
  yield;
  return size(parser);
}
