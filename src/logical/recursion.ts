import type { Pace } from "../../runtime/turns.ts";

/**
 * A recursive function, written as a generator. Its calls are kept on the heap, since a plan that was built in a loop
 * is deeper than the stack, and the event loop gets its turns between them.
 */
export type Recursion<Result> = Generator<Recursion<unknown>, Result, unknown>;

/** A recursive call: `const result = yield* descend(visit(input))`. */
export function* descend<Result>(call: Recursion<Result>): Recursion<Result> {
  return (yield call) as Result;
}

/** Lets the event loop have a turn, if one is due, in the middle of a long loop. */
export function* pause(): Recursion<void> {
  yield each([], pause);
}

/** Makes one call for each item, in order. */
export function* each<Item, Result>(
  items: readonly Item[],
  call: (item: Item, index: number) => Recursion<Result>,
): Recursion<Result[]> {
  const results: Result[] = [];
  for (const [index, item] of items.entries()) results.push((yield call(item, index)) as Result);
  return results;
}

export async function recurse<Result>(first: Recursion<Result>, pace: Pace): Promise<Result> {
  const calls: Recursion<unknown>[] = [first];
  let result: unknown;
  while (calls.length > 0) {
    const step = calls[calls.length - 1].next(result);
    result = step.value;
    if (step.done) calls.pop();
    else calls.push(step.value);
    if (pace.owesTurn()) await pace.giveTurn();
  }
  return result as Result;
}

/** Every node of a tree, each before its children. */
export function preorder<Node>(root: Node, childrenOf: (node: Node) => readonly Node[]): Node[] {
  const nodes: Node[] = [];
  const pending = [root];
  for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
    nodes.push(node);
    for (const child of childrenOf(node).toReversed()) pending.push(child);
  }
  return nodes;
}
