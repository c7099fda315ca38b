// Calls of functions: their arguments, the forms that have words for commas, and their windows.
import { type Cursor, isFunctionName, isLabel, isLabelOrString, isName } from "./cursor.ts";
import { hasMore, inBrackets, NONE, type Parsing } from "./descent.ts";
import { expression, expressions, LEVEL } from "./expressions.ts";
import { type Call, call, here, literal, membersOf, number, type Place } from "./nodes.ts";
import { orderBy } from "./queries.ts";
import type { CallSyntax, FrameBound, Name, Syntax, Window } from "./tree.ts";

/** What a call's brackets hold. */
type Arguments = Pick<CallSyntax, "inputs" | "names" | "distinct" | "order" | "ignoresNulls">;

/** Each reads what is in the brackets, and gives the function that it stands for. */
const SPECIAL_FORMS: ReadonlyMap<string, (cursor: Cursor) => Parsing<[name: string, inputs: Syntax[]]>> =
  new Map([
    ["extract", extract],
    ["position", position],
    ["substring", substring],
    ["overlay", overlay],
    ["trim", trim],
  ]);

export function* functionCall(cursor: Cursor): Parsing<Call> {
  const place = here(cursor);
  const { word, value } = cursor.advance();
  const special = SPECIAL_FORMS.get(word);
  if (special) return call(cursor, place, ...(yield* inBrackets(cursor, special)));
  return yield* finishCall(cursor, place, value, yield* inBrackets(cursor, callArguments));
}

/** One in FROM, which takes plain arguments and nothing after them. */
export function* tableCall(cursor: Cursor): Parsing<Call> {
  const place = here(cursor);
  const name = cursor.advance().value.toLowerCase();
  const { inputs, names, distinct, order, ignoresNulls } = yield* inBrackets(cursor, callArguments);
  if (distinct || order || ignoresNulls) throw cursor.sql.error(place.at, `${name}() is not an aggregate.`);
  return { ...call(cursor, place, name, inputs), names };
}

/** From the bracket of `input.name(…)`. */
export function* methodCall(cursor: Cursor, place: Place, name: Name, input: Syntax): Parsing<Call> {
  const given = yield* inBrackets(cursor, callArguments);
  const inputs = [input].concat(given.inputs);
  const names = given.names && [undefined, ...given.names];
  return { ...(yield* finishCall(cursor, place, name.text, { ...given, inputs, names })), isMethod: true };
}

/** An argument `x -> …` or `(x, y) -> …` is a lambda. Elsewhere the arrow is JSON's. */
export function asLambda(syntax: Syntax): Syntax {
  if (syntax.kind !== "call" || !syntax.isOperator || syntax.name !== "->") return syntax;
  const { at, start, end, inputs } = syntax;
  const members = membersOf(inputs[0]);
  const parameters = members.flatMap((member) =>
    member.kind === "name" && member.path.length === 1 ? member.path : [],
  );
  if (parameters.length === 0 || parameters.length < members.length) return syntax;
  return { kind: "lambda", parameters, body: inputs[1], at, start, end };
}

function* callArguments(cursor: Cursor): Parsing<Arguments> {
  const distinct = cursor.takeOneOf("distinct", "all") === "distinct";
  const inputs: Syntax[] = [];
  const names: (Name | undefined)[] = [];
  for (let more = !cursor.sees(")") && !cursor.sees("order"); more; more = hasMore(cursor)) {
    const isNamed = isLabel(cursor.token) && (cursor.peek().word === ":=" || cursor.peek().word === "=>");
    names.push(isNamed ? cursor.name(isFunctionName) : undefined);
    if (isNamed) cursor.advance();
    inputs.push(asLambda(yield* expression(cursor)));
  }
  if (distinct && inputs.length === 0) cursor.fail();
  const order = yield* orderBy(cursor);
  const ignoresNulls = cursor.take("ignore", "nulls");
  if (!ignoresNulls) cursor.take("respect", "nulls");
  return {
    inputs: inputs.slice(),
    ...(names.some(Boolean) && { names }),
    ...(distinct && { distinct }),
    ...(order.length > 0 && { order }),
    ...(ignoresNulls && { ignoresNulls }),
  };
}

/** Reads what may follow the brackets. */
function* finishCall(cursor: Cursor, place: Place, name: string, given: Arguments): Parsing<Call> {
  if (given.order && cursor.sees("within"))
    throw cursor.sql.error(cursor.at, "A call cannot have both ORDER BY and WITHIN GROUP.");
  const order = cursor.takeClause("within", "group")
    ? yield* inBrackets(cursor, () => (cursor.sees("order") ? orderBy(cursor) : cursor.fail()))
    : undefined;
  const filter = cursor.take("filter") ? yield* inBrackets(cursor, condition) : undefined;
  if (cursor.sees("export_state")) cursor.refuse("EXPORT_STATE");
  const over = cursor.take("over") ? yield* windowOrName(cursor) : undefined;
  return Object.assign(
    call(cursor, place, name.toLowerCase(), given.inputs),
    given,
    order && { order, isWithinGroup: true },
    filter && { filter },
    over && { over },
  );
}

function condition(cursor: Cursor): Parsing<Syntax> {
  cursor.take("where");
  return expression(cursor);
}

function* extract(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const { text, at, isQuoted } = cursor.name(isLabelOrString);
  const part = literal(cursor, at, isQuoted ? text : text.toLowerCase());
  cursor.expect("from");
  return ["date_part", [part, yield* expression(cursor)]];
}

function* position(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const sought = yield* expression(cursor, LEVEL.other);
  cursor.expect("in");
  return ["position", [yield* expression(cursor), sought]];
}

function* substring(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const inputs = yield* expressions(cursor);
  if (inputs.length > 1) return ["substring", inputs];
  const { at } = cursor;
  const from = cursor.take("from") ? yield* expression(cursor) : undefined;
  if (cursor.take("for")) inputs.push(from ?? number(cursor, at, "1"), yield* expression(cursor));
  else if (from) inputs.push(from);
  return ["substring", inputs];
}

function* overlay(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const inputs = yield* expressions(cursor);
  if (inputs.length === 1 && cursor.take("placing")) {
    inputs.push(yield* expression(cursor));
    cursor.expect("from");
    inputs.push(yield* expression(cursor));
    if (cursor.take("for")) inputs.push(yield* expression(cursor));
  }
  return ["overlay", inputs];
}

function* trim(cursor: Cursor): Parsing<[string, Syntax[]]> {
  const side = cursor.takeOneOf("both", "leading", "trailing");
  const name = side === "leading" ? "ltrim" : side === "trailing" ? "rtrim" : "trim";
  const first = cursor.sees("from") ? [] : yield* expressions(cursor);
  return [
    name,
    first.length <= 1 && cursor.take("from") ? (yield* expressions(cursor)).concat(first) : first,
  ];
}

function* windowOrName(cursor: Cursor): Parsing<Window> {
  if (cursor.sees("(")) return yield* window(cursor);
  return { at: cursor.at, base: cursor.name(), partition: NONE, order: NONE };
}

export function* window(cursor: Cursor): Parsing<Window> {
  const { at } = cursor;
  cursor.expect("(");
  const isClause =
    ["partition", "rows", "range", "groups"].includes(cursor.token.word) && cursor.peek().word !== ")";
  const base = isName(cursor.token) && !isClause ? cursor.name() : undefined;
  const partition = cursor.takeClause("partition", "by") ? yield* expressions(cursor) : NONE;
  const order = yield* orderBy(cursor);
  const frame = yield* windowFrame(cursor);
  cursor.expect(")");
  return { at, base, partition, order, frame };
}

function* windowFrame(cursor: Cursor): Parsing<Window["frame"]> {
  const unit = cursor.takeOneOf("rows", "range", "groups");
  if (unit === undefined) return undefined;
  const hasEnd = cursor.take("between");
  const from = yield* frameBound(cursor, "preceding");
  if (hasEnd) cursor.expect("and");
  const to: FrameBound = hasEnd ? yield* frameBound(cursor, "following") : { kind: "current row" };
  if (!cursor.take("exclude") || cursor.take("no", "others")) return { unit, from, to };
  const exclude = cursor.take("current", "row")
    ? "current row"
    : (cursor.takeOneOf("group", "ties") ?? cursor.fail());
  return { unit, from, to, exclude };
}

/** `open` is the side on which this bound may be UNBOUNDED. */
function* frameBound(cursor: Cursor, open: "preceding" | "following"): Parsing<FrameBound> {
  if (cursor.take("current", "row")) return { kind: "current row" };
  if (cursor.takeClause("unbounded", open)) return { kind: open };
  const offset = yield* expression(cursor);
  return { kind: cursor.takeOneOf("preceding", "following") ?? cursor.fail(), offset };
}
