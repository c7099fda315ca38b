// The grammar's rules are generators that call each other with `yield*`. That lets a long text give the event loop
// its turns, and keeps the descent into a deep one on the heap.
import { type Cursor, isNameOrString, MOST_LEVELS } from "./cursor.ts";
import { words } from "./keywords.ts";
import type { Name } from "./tree.ts";

/** A rule at work. It yields a rule whose result it needs, or nothing where it could pause. */
export type Parsing<Result> = Generator<Parsing<unknown> | undefined, Result, unknown>;

export interface Pace {
  owesTurn(): boolean;
  giveTurnIfOwed(): Promise<void>;
}

/** Brackets add no level to the tree, so they need a bound too. No level takes this many rules. */
const MOST_OPEN_RULES = 5 * MOST_LEVELS;
/** Asking reads the clock. */
const STEPS_BETWEEN_ASKING = 256;

const LIST_ENDS = words(`) ] } ; : except fetch for from group having in intersect into limit offset on order
  qualify select union using where window`);

export const NONE: readonly never[] = Object.freeze([]);

/** Every cycle in the grammar goes through this. */
export function* nested<Result>(rule: Parsing<Result>): Parsing<Result> {
  return (yield rule) as Result;
}

export async function descend<Result>(cursor: Cursor, first: Parsing<Result>, pace: Pace): Promise<Result> {
  const waiting: { readonly rule: Parsing<unknown>; readonly height: number }[] = [];
  let rule: Parsing<unknown> = first;
  let result: unknown;
  for (let steps = 1; ; steps++) {
    if (steps % STEPS_BETWEEN_ASKING === 0 && pace.owesTurn()) await pace.giveTurnIfOwed();
    const step = rule.next(result);
    if (step.done) {
      const caller = waiting.pop();
      if (caller === undefined) return step.value as Result;
      cursor.height = Math.max(cursor.height, caller.height);
      rule = caller.rule;
      result = step.value;
    } else if (step.value) {
      if (waiting.push({ rule, height: cursor.height }) > MOST_OPEN_RULES) throw cursor.tooDeep(cursor.at);
      cursor.height = 0;
      rule = step.value;
    }
  }
}

/** Takes a comma, and tells whether an item follows. Any list may end in one. */
export function hasMore(cursor: Cursor): boolean {
  return cursor.take(",") && cursor.token.kind !== "end" && !LIST_ENDS.has(cursor.token.word);
}

/** One or more, with commas between them. */
export function* list<Item>(cursor: Cursor, item: (cursor: Cursor) => Parsing<Item>): Parsing<Item[]> {
  const items = [yield* item(cursor)];
  while (hasMore(cursor)) items.push(yield* item(cursor));
  return items;
}

export function* inBrackets<Result>(
  cursor: Cursor,
  rule: (cursor: Cursor) => Parsing<Result>,
): Parsing<Result> {
  cursor.expect("(");
  const result = yield* rule(cursor);
  cursor.expect(")");
  return result;
}

export function bracketedList<Item>(
  cursor: Cursor,
  item: (cursor: Cursor) => Parsing<Item>,
): Parsing<Item[]> {
  return inBrackets(cursor, () => list(cursor, item));
}

/** Unlike a list, this is one item unless it is in brackets. */
export function* oneOrBracketed<Item>(
  cursor: Cursor,
  item: (cursor: Cursor) => Parsing<Item>,
): Parsing<Item[]> {
  return cursor.sees("(") ? yield* bracketedList(cursor, item) : [yield* item(cursor)];
}

/** A name as an item of a list, which may be long enough to need a pause. */
export function* listedName(cursor: Cursor): Parsing<Name> {
  yield;
  return cursor.name(isNameOrString);
}
