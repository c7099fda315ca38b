import { bracketedList, type Cursor, isFunctionName, isLabel, NONE, nested, type Parsing } from "./cursor.ts";
import { UNITS, words } from "./tokens.ts";
import type { TypeName } from "./tree.ts";

type Member = TypeName["members"][number];

const MAY_VARY = words("bit char character nchar");
/** The words that follow the first in a type's name. */
const LATER_WORDS = words("precision varying char character with without time zone");
/** As many as `TIMESTAMP(3) WITH TIME ZONE[]` has, and a few more. */
const MOST_TOKENS_BEFORE_LITERAL = 12;

/** Whether a type and then a string come next. Until the string, `DECIMAL(4, 1) '1.5'` could be a call. */
export function beginsTypedLiteral(cursor: Cursor): boolean {
  let isInBrackets = false;
  for (let distance = 1; distance <= MOST_TOKENS_BEFORE_LITERAL; distance++) {
    const { kind, word } = cursor.peek(distance);
    if (isInBrackets) {
      if (word === ")" || word === "]") isInBrackets = false;
      else if (kind !== "number" && word !== ",") return false;
    } else if (word === "(" || word === "[") isInBrackets = true;
    else if (!LATER_WORDS.has(word)) return kind === "string";
  }
  return false;
}

export function typeName(cursor: Cursor): Parsing<TypeName> {
  return nested(typeWithLists(cursor));
}

function* typeWithLists(cursor: Cursor): Parsing<TypeName> {
  let type = yield* elementType(cursor);
  for (;;) {
    const { at } = cursor;
    const hasWord = cursor.take("array");
    // Any other bracket is a subscript of the cast.
    const hasLength = cursor.sees("[") && cursor.peek().kind === "number" && cursor.peek(2).word === "]";
    const hasBrackets = hasLength ? cursor.take("[") : cursor.take("[", "]");
    if (!hasWord && !hasBrackets) return type;
    const sizes = hasLength ? [size(cursor)] : NONE;
    if (hasLength) cursor.advance();
    cursor.addLevel(at);
    type = { at: type.at, name: "list", sizes, members: [{ type }] };
  }
}

function* elementType(cursor: Cursor): Parsing<TypeName> {
  const { at } = cursor;
  if (cursor.sees("enum", "(")) cursor.refuse("ENUM");
  const name = typeWords(cursor);
  const hasBrackets = cursor.sees("(");
  const hasFields = name === "struct" || name === "row" || name === "union";
  if (hasBrackets && (hasFields || name === "map" || name === "tuple")) {
    const members = yield* bracketedList(cursor, hasFields ? field : member);
    cursor.addLevel(at);
    return { at, name: name === "row" ? "struct" : name, sizes: NONE, members };
  }
  const sizes = hasBrackets && !cursor.take("(", ")") ? yield* bracketedList(cursor, listedSize) : NONE;
  const isTime = name === "time" || name === "timestamp";
  const hasZone = isTime && !cursor.take("without", "time", "zone") && cursor.take("with", "time", "zone");
  return { at, name: hasZone ? `${name} with time zone` : name, sizes, members: NONE };
}

function typeWords(cursor: Cursor): string {
  if (cursor.sees("union", "(")) return cursor.advance().word;
  if (cursor.take("double", "precision")) return "double precision";
  if (cursor.sees("national", "char") || cursor.sees("national", "character")) cursor.advance();
  const name = cursor.name(isFunctionName).text.toLowerCase();
  if (MAY_VARY.has(name) && cursor.take("varying")) return `${name} varying`;
  // As in DuckDB, the units of `INTERVAL DAY TO SECOND` change nothing.
  if (name === "interval" && UNITS.has(cursor.token.word)) {
    cursor.advance();
    if (cursor.take("to")) cursor.name(({ word }) => UNITS.has(word));
  }
  return name;
}

function* field(cursor: Cursor): Parsing<Member> {
  return { name: cursor.name(isLabel), type: yield* typeName(cursor) };
}

function* member(cursor: Cursor): Parsing<Member> {
  return { type: yield* typeName(cursor) };
}

function size(cursor: Cursor): number {
  if (cursor.token.kind !== "number" || !/^\d+$/.test(cursor.token.value)) cursor.fail();
  return Number(cursor.advance().value);
}

function* listedSize(cursor: Cursor): Parsing<number> {
  yield;
  return size(cursor);
}
