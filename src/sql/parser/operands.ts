// What operators stand between: constants, names, brackets, CASE, stars, and literals of lists and structs.
import { asLambda, functionCall } from "./calls.ts";
import { type Cursor, isFunctionName, isLabelOrString, isNameOrString } from "./cursor.ts";
import { hasMore, inBrackets, list, listedName, NONE, oneOrBracketed, type Parsing } from "./descent.ts";
import { expression, expressions } from "./expressions.ts";
import { UNITS } from "./keywords.ts";
import { bareStar, branch, call, here, literal, named, number, operator, type Place } from "./nodes.ts";
import { beginsQuery, continuesQuery, subquery } from "./queries.ts";
import type { Aliased, Name, Query, StarSyntax, Syntax } from "./tree.ts";
import { beginsTypedLiteral, typeName } from "./types.ts";

/** Takes a literal or a parameter, if one comes next. */
export function constant(cursor: Cursor): Syntax | undefined {
  const { kind, word, value, start, end } = cursor.token;
  const isKeyword = word === "null" || word === "true" || word === "false";
  if (kind !== "number" && kind !== "string" && kind !== "parameter" && !isKeyword) return undefined;
  cursor.advance();
  if (kind === "number") return number(cursor, start, value);
  if (kind === "parameter") return { kind, name: value, at: start, start, end };
  return literal(cursor, start, kind === "string" ? value : word === "null" ? null : word === "true");
}

export function negativeNumber(cursor: Cursor): Syntax {
  const { start } = cursor.advance();
  return number(cursor, start, `-${cursor.advance().value}`);
}

/** Any operand but a constant. */
export function* operand(cursor: Cursor): Parsing<Syntax> {
  if (cursor.sees("#")) return position(cursor);
  const rule = compound(cursor);
  return rule ? yield* rule : named(cursor, cursor.path());
}

/** The rule for what comes next, unless that is a name. */
function compound(cursor: Cursor): Parsing<Syntax> | undefined {
  switch (cursor.token.word) {
    case "(":
      return bracketed(cursor);
    case "[":
      return listLiteral(cursor, here(cursor));
    case "{":
      return structLiteral(cursor);
    case "*":
      return cursor.sees("*", "columns", "(") ? columns(cursor) : star(cursor, cursor.at);
    case "case":
      return caseExpression(cursor);
    case "array":
      return arrayLiteral(cursor);
    case "cast":
      return cast(cursor);
  }
  if (cursor.sees("try_cast", "(")) return cast(cursor);
  if (cursor.sees("columns", "(")) return columns(cursor);
  if (cursor.sees("exists", "(")) return testedSubquery(cursor, "exists");
  if (cursor.sees("map", "{")) return mapLiteral(cursor);
  if (beginsLambda(cursor)) return lambda(cursor);
  if (beginsInterval(cursor)) return interval(cursor);
  if (!isFunctionName(cursor.token)) cursor.fail();
  if (beginsTypedLiteral(cursor)) return typedLiteral(cursor);
  return cursor.peek().word === "(" ? functionCall(cursor) : undefined;
}

/**
 * A query or a list. Which of them `((SELECT 1) …` begins shows only after the inner bracket, so that is read as an
 * expression, and becomes the start of a query if one goes on.
 */
export function* bracketContents(
  cursor: Cursor,
): Parsing<Query | { readonly members: readonly Syntax[]; readonly hasComma: boolean }> {
  cursor.expect("(");
  if (cursor.take(")")) return { members: NONE, hasComma: false };
  let contents: Query | { members: Syntax[]; hasComma: boolean };
  if (beginsQuery(cursor)) contents = yield* subquery(cursor);
  else {
    const first = yield* expression(cursor);
    const hasComma = cursor.sees(",");
    if (first.kind === "subquery" && first.test === "value" && !hasComma)
      contents = continuesQuery(cursor) ? yield* subquery(cursor, first.query) : first.query;
    else contents = { members: hasMore(cursor) ? yield* expressions(cursor, [first]) : [first], hasComma };
  }
  cursor.expect(")");
  return contents;
}

function* bracketed(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const contents = yield* bracketContents(cursor);
  // The query has counted the level.
  if (!("members" in contents))
    return { kind: "subquery", test: "value", query: contents, ...place, end: cursor.end };
  const { members, hasComma } = contents;
  return members.length === 1 && !hasComma ? members[0] : call(cursor, place, "row", members);
}

function* testedSubquery(cursor: Cursor, test: "exists" | "array"): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const query = yield* inBrackets(cursor, subquery);
  return { kind: "subquery", test, query, ...place, end: cursor.end };
}

function position(cursor: Cursor): Syntax {
  const place = here(cursor);
  cursor.advance();
  if (cursor.token.kind !== "number" || !/^0*[1-9]\d{0,8}$/.test(cursor.token.value)) cursor.fail();
  return { kind: "position", position: Number(cursor.advance().value), ...place, end: cursor.end };
}

function* caseExpression(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const hasSubject = !cursor.sees("when");
  const inputs = hasSubject ? [yield* expression(cursor)] : [];
  do {
    cursor.expect("when");
    inputs.push(yield* expression(cursor));
    cursor.expect("then");
    inputs.push(yield* expression(cursor));
  } while (cursor.sees("when"));
  if (cursor.take("else")) inputs.push(yield* expression(cursor));
  cursor.expect("end");
  return operator(cursor, place, hasSubject ? "case of" : "case", inputs);
}

function* cast(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const orNull = cursor.advance().word === "try_cast";
  cursor.expect("(");
  const input = yield* expression(cursor);
  cursor.expect("as");
  const type = yield* typeName(cursor);
  cursor.expect(")");
  return branch(cursor, place, { kind: "cast", input, type, orNull });
}

/** `DATE '2026-01-31'`, and strings with a letter before them: `N'text'`, `B'101'` and `X'1f'`. */
function* typedLiteral(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const written = yield* typeName(cursor);
  const prefix = cursor.end === cursor.at ? written.name : "";
  const input = (cursor.token.kind === "string" && constant(cursor)) || cursor.fail();
  if (prefix === "x") return call(cursor, place, "from_hex", [input]);
  const name = prefix === "n" ? "varchar" : prefix === "b" ? "bit" : written.name;
  return branch(cursor, place, { kind: "cast", input, type: { ...written, name }, orNull: false });
}

/** A column may be named `interval`. */
function beginsInterval(cursor: Cursor): boolean {
  if (!cursor.sees("interval")) return false;
  const { kind, word } = cursor.peek();
  if (word === "-") return cursor.peek(2).kind === "number" && UNITS.has(cursor.peek(3).word);
  return word === "(" || kind === "string" || kind === "number" || kind === "parameter";
}

function* interval(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const count = cursor.sees("-") ? negativeNumber(cursor) : (constant(cursor) ?? (yield* bracketed(cursor)));
  const unit = UNITS.get(cursor.token.word);
  if (unit && cursor.peek().word === "to") cursor.refuse("An interval with a range of units");
  if (unit) cursor.advance();
  return branch(cursor, place, { kind: "interval", count, unit });
}

/** A column may be named `lambda`. */
function beginsLambda(cursor: Cursor): boolean {
  return cursor.sees("lambda") && isNameOrString(cursor.peek()) && [":", ","].includes(cursor.peek(2).word);
}

function* lambda(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const parameters = yield* list(cursor, listedName);
  cursor.expect(":");
  return branch(cursor, place, { kind: "lambda", parameters, body: yield* expression(cursor) });
}

function arrayLiteral(cursor: Cursor): Parsing<Syntax> {
  if (cursor.sees("array", "(")) return testedSubquery(cursor, "array");
  const place = here(cursor);
  cursor.advance();
  return listLiteral(cursor, place);
}

function* listLiteral(cursor: Cursor, place: Place): Parsing<Syntax> {
  cursor.expect("[");
  const members = cursor.sees("]") ? NONE : yield* expressions(cursor);
  if (members.length === 1 && cursor.take("for")) return yield* comprehension(cursor, place, members[0]);
  cursor.expect("]");
  return call(cursor, place, "list_value", members);
}

/** After the FOR of `[result FOR x IN source IF condition]`. */
function* comprehension(cursor: Cursor, place: Place, result: Syntax): Parsing<Syntax> {
  const parameters = yield* list(cursor, listedName);
  cursor.expect("in");
  const source = yield* expression(cursor);
  const condition = cursor.take("if") ? yield* expression(cursor) : undefined;
  cursor.expect("]");
  const apply = (name: string, input: Syntax, parameters: readonly Name[], body: Syntax): Syntax =>
    call(cursor, place, name, [input, branch(cursor, place, { kind: "lambda", parameters, body })]);
  if (condition === undefined) return apply("list_transform", source, parameters, result);
  if (parameters.length === 1)
    return apply("list_transform", apply("list_filter", source, parameters, condition), parameters, result);

  // The second parameter is the index in the source, which filtering first would change.
  const [pair, keep, value] = ["pair", "keep", "value"].map((text) => ({
    text,
    isQuoted: false,
    at: place.at,
  }));
  const packed = { ...call(cursor, place, "struct_pack", [condition, result]), names: [keep, value] };
  const pairs = apply("list_transform", source, parameters, packed);
  const kept = apply("list_filter", pairs, [pair], named(cursor, [pair, keep]));
  return apply("list_transform", kept, [pair], named(cursor, [pair, value]));
}

/** `{key: value, …}`. */
function* entries<Key>(cursor: Cursor, key: (cursor: Cursor) => Parsing<Key>): Parsing<[Key[], Syntax[]]> {
  const keys: Key[] = [];
  const values: Syntax[] = [];
  cursor.expect("{");
  for (let more = !cursor.sees("}"); more; more = hasMore(cursor)) {
    keys.push(yield* key(cursor));
    cursor.expect(":");
    values.push(yield* expression(cursor));
  }
  cursor.expect("}");
  return [keys, values];
}

function* structLiteral(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const [names, values] = yield* entries(cursor, listedName);
  return { ...call(cursor, place, "struct_pack", values), names };
}

function* mapLiteral(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  cursor.advance();
  const lists = (yield* entries(cursor, expression)).map((members) =>
    call(cursor, place, "list_value", members),
  );
  return call(cursor, place, "map", lists);
}

function* columns(cursor: Cursor): Parsing<Syntax> {
  const place = here(cursor);
  const spreads = cursor.take("*");
  cursor.advance();
  const selector = asLambda(yield* inBrackets(cursor, expression));
  return branch(cursor, place, { kind: "columns", selector, spreads });
}

/** `*`, or the star of `t.*`, with what it leaves out and changes. */
export function* star(cursor: Cursor, start: number, of?: Syntax): Parsing<Syntax> {
  cursor.advance();
  // EXCEPT before a query is the set operation.
  const distance = cursor.sees("except", "(") ? 2 : 1;
  const excludes =
    cursor.sees("exclude") ||
    (cursor.sees("except") && isNameOrString(cursor.peek(distance)) && !beginsQuery(cursor, distance));
  if (excludes) cursor.advance();
  const exclude = excludes ? yield* oneOrBracketed(cursor, columnPath) : NONE;
  const replace = cursor.take("replace") ? yield* oneOrBracketed(cursor, replacement) : NONE;
  const rename = cursor.take("rename") ? yield* oneOrBracketed(cursor, renaming) : NONE;
  if (of || replace.length > 0) cursor.addLevel(start);
  return { ...bareStar(cursor, start), of, exclude, replace, rename };
}

function* columnPath(cursor: Cursor): Parsing<Name[]> {
  yield;
  return cursor.path(isNameOrString);
}

function* replacement(cursor: Cursor): Parsing<Required<Aliased>> {
  const value = yield* expression(cursor);
  cursor.expect("as");
  return { expression: value, alias: cursor.name(isLabelOrString) };
}

function* renaming(cursor: Cursor): Parsing<StarSyntax["rename"][number]> {
  const path = yield* columnPath(cursor);
  cursor.expect("as");
  return { path, alias: cursor.name(isLabelOrString) };
}
