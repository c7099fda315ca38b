// Walks of a plan: what each kind of relation is made of, reads and gives. Rules that have nothing to say of a kind go
// by these.

import {
  type Call,
  type Column,
  columnsIn,
  type Expression,
  inputsOf,
  mayFail,
} from "../../functions/expression.ts";
import type { Pace } from "../../runtime/waiting.ts";
import {
  type AggregateCall,
  type FrameBound,
  type Inequality,
  type LogicalPlan,
  type OrderKey,
  onlyTestsRight,
  type Reference,
  type Relation,
  type Subplan,
} from "./relation.ts";

export function childrenOf(relation: Relation): readonly Relation[] {
  if (relation.kind === "lookup") return [relation.input, relation.table];
  if ("input" in relation) return [relation.input];
  if (relation.kind === "join") return [relation.left, relation.right];
  return relation.kind === "union" ? relation.branches.map((branch) => branch.relation) : [];
}

export function withChildren(relation: Relation, children: readonly Relation[]): Relation {
  if (childrenOf(relation).every((child, index) => child === children[index])) return relation;
  if (relation.kind === "lookup") return { ...relation, input: children[0], table: children[1] as Reference };
  if ("input" in relation) return { ...relation, input: children[0] };
  if (relation.kind === "join") return { ...relation, left: children[0], right: children[1] };
  if (relation.kind !== "union") return relation;
  const branches = relation.branches.map(({ columns }, index) => ({ columns, relation: children[index] }));
  return { ...relation, branches };
}

/** Each before its inputs. */
export function relationsIn(root: Relation): Relation[] {
  return preorder(root, childrenOf);
}

export function* mapChildren(
  relation: Relation,
  visit: (child: Relation) => Recursion<Relation>,
): Recursion<Relation> {
  return withChildren(relation, yield* each(childrenOf(relation), visit));
}

/** Rewrites every relation, inputs first. A replacement must have the columns that are read of it. */
export function* rewriteUpwards(
  root: Relation,
  replace: (relation: Relation) => Relation,
): Recursion<Relation> {
  return replace(yield* mapChildren(root, (child) => rewriteUpwards(child, replace)));
}

export function expressionsOf(relation: Relation): readonly Expression[] {
  if (relation.kind === "compute") return [...relation.computed.values()];
  if (relation.kind === "filter") return relation.conditions;
  if (relation.kind === "lookup") return relation.lookups.flatMap(({ inputs }) => inputs);
  if (relation.kind === "window") {
    return relation.calls.flatMap(({ call, frame: { from, to } }) =>
      [...("inputs" in call ? call.inputs : []), from.offset, from.key, to.offset, to.key].flatMap(
        (part) => part ?? [],
      ),
    );
  }
  return relation.kind === "join" ? relation.conditions.concat(relation.comparison ?? []) : [];
}

export function mapExpressions(relation: Relation, change: (expression: Expression) => Expression): Relation {
  if (relation.kind === "compute") {
    const computed = new Map([...relation.computed].map(([column, value]) => [column, change(value)]));
    return { ...relation, computed };
  }
  if (relation.kind === "filter") return { ...relation, conditions: relation.conditions.map(change) };
  if (relation.kind === "lookup")
    return {
      ...relation,
      lookups: relation.lookups.map((lookup) => ({ ...lookup, inputs: lookup.inputs.map(change) })),
    };
  if (relation.kind === "window") {
    const bound = ({ offset, key, ...rest }: FrameBound): FrameBound => ({
      ...rest,
      offset: offset && change(offset),
      key: key && change(key),
    });
    const calls = relation.calls.map(({ call, frame, ...window }) => ({
      ...window,
      call: "inputs" in call ? { ...call, inputs: call.inputs.map(change) } : call,
      frame: { ...frame, from: bound(frame.from), to: bound(frame.to) },
    }));
    return { ...relation, calls };
  }
  if (relation.kind !== "join") return relation;
  const { conditions, comparison } = relation;
  return { ...relation, conditions: conditions.map(change), comparison: comparison && change(comparison) };
}

/** Changes the columns that it reads other than through an expression, such as its keys. */
export function mapOperands(relation: Relation, change: (column: Column) => Column): Relation {
  const inOrder = (order: readonly OrderKey[]): OrderKey[] =>
    order.map((key) => ({ ...key, column: change(key.column) }));
  const once = (keys: readonly Column[]): Column[] => [...new Set(keys.map(change))];
  const ofAggregate = (call: AggregateCall): AggregateCall => ({
    ...call,
    argument: call.argument && change(call.argument),
    order: call.order && inOrder(call.order),
    filter: call.filter && change(call.filter),
  });
  switch (relation.kind) {
    case "call":
      return {
        ...relation,
        values: relation.values.map(change),
        condition: relation.condition && change(relation.condition),
      };
    case "repeat":
      return {
        ...relation,
        count: change(relation.count),
        items: relation.items && new Map([...relation.items].map(([item, list]) => [item, change(list)])),
      };
    case "unpivot":
      return {
        ...relation,
        values: new Map([...relation.values].map(([column, from]) => [column, from.map(change)])),
      };
    case "sort":
      return { ...relation, order: inOrder(relation.order) };
    case "head":
      return { ...relation, keys: once(relation.keys), order: inOrder(relation.order) };
    case "aggregate":
      return { ...relation, keys: once(relation.keys), calls: relation.calls.map(ofAggregate) };
    case "grouping sets": {
      const keys = relation.keys.map(({ column, result }) => ({ column: change(column), result }));
      return { ...relation, keys, calls: relation.calls.map(ofAggregate) };
    }
    case "window": {
      const calls = relation.calls.map(({ call, partition, order, frame, tieBreaker }) => ({
        call: "inputs" in call ? call : ofAggregate(call),
        partition: once(partition),
        order: inOrder(order),
        frame,
        tieBreaker: tieBreaker && change(tieBreaker),
      }));
      return { ...relation, calls };
    }
    case "lookup":
      return {
        ...relation,
        lookups: relation.lookups.map((lookup) => ({ ...lookup, columns: lookup.columns.map(change) })),
      };
    case "union": {
      const branches = relation.branches.map((branch) => ({
        ...branch,
        columns: branch.columns.map(change),
      }));
      return { ...relation, branches };
    }
    case "join": {
      const keys = relation.keys.map(({ left, right }) => ({ left: change(left), right: change(right) }));
      const sidesOf = (given: Inequality | undefined): Inequality | undefined =>
        given && { ...given, left: change(given.left), right: change(given.right) };
      const { asOf, range } = relation;
      if (range === undefined) return { ...relation, keys, ...(asOf && { asOf: sidesOf(asOf) }) };
      const ends = { start: change(range.start), end: change(range.end) };
      return { ...relation, keys, range: { ...range, ...ends, bound: sidesOf(range.bound) } };
    }
    default:
      return relation;
  }
}

export function columnsReadBy(relation: Relation): Column[] {
  const read = expressionsOf(relation).flatMap(columnsIn);
  mapOperands(relation, (column) => {
    read.push(column);
    return column;
  });
  return read;
}

export function columnsMadeBy(relation: Relation): readonly Column[] {
  switch (relation.kind) {
    case "scan":
    case "union":
      return relation.columns;
    case "values":
    case "reference":
      return [...relation.columns.keys()];
    case "compute":
      return [...relation.computed.keys()];
    case "call":
      return [relation.result];
    case "repeat":
      return [relation.ordinal, ...(relation.items?.keys() ?? [])];
    case "number":
      return [relation.ordinal];
    case "unpivot":
      return [relation.name, ...relation.values.keys()];
    case "aggregate":
      return relation.calls.map(({ result }) => result);
    case "grouping sets":
      return [relation.ordinal, ...[...relation.keys, ...relation.calls].map(({ result }) => result)];
    case "window":
      return relation.calls.map(({ call }) => call.result);
    case "lookup":
      return relation.lookups.flatMap(({ results }) => results);
    case "join":
      return relation.mark ? [relation.mark] : [];
    default:
      return [];
  }
}

/** The inputs whose columns it has too. */
function passedOn(relation: Relation): readonly Relation[] {
  if (["aggregate", "grouping sets", "union"].includes(relation.kind)) return [];
  if (relation.kind === "lookup") return [relation.input];
  return relation.kind === "join" && onlyTestsRight(relation) ? [relation.left] : childrenOf(relation);
}

/** Takes time in the size of the relation. */
export function columnsOf(root: Relation): Set<Column> {
  const columns = new Set<Column>();
  for (const relation of preorder(root, passedOn)) {
    for (const column of relation.kind === "aggregate" ? relation.keys : []) columns.add(column);
    for (const column of columnsMadeBy(relation)) columns.add(column);
  }
  return columns;
}

/** Those that a subquery reads of the queries around it. */
export function outerColumnsOf(root: Relation): Set<Column> {
  const relations = relationsIn(root);
  const outer = new Set(relations.flatMap(columnsReadBy));
  for (const relation of relations) for (const column of columnsMadeBy(relation)) outer.delete(column);
  return outer;
}

/** Whether it has exactly one row, whatever its inputs have. */
export function hasOneRow(root: Relation): boolean {
  let relation = root;
  while (relation.kind === "compute" || relation.kind === "call" || relation.kind === "number")
    relation = relation.input;
  return relation.kind === "values"
    ? relation.rows === 1
    : relation.kind === "aggregate" && relation.keys.length === 0;
}

export function referencesIn({ relation }: Subplan): number[] {
  return relationsIn(relation).flatMap((part) => (part.kind === "reference" ? part.subplan : []));
}

/** The shared subplans that the result depends on, each after those that it reads. */
export function sharedInOrder({ main, shared }: LogicalPlan): [id: number, Subplan][] {
  const ordered = new Map<number, Subplan>();
  const pending =
    shared.size === 0
      ? []
      : referencesIn(main)
          .reverse()
          .map((id) => ({ id, isReady: false }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const subplan = shared.get(next.id);
    if (subplan === undefined || ordered.has(next.id)) continue;
    if (next.isReady) ordered.set(next.id, subplan);
    else {
      pending.push({ id: next.id, isReady: true });
      for (const id of referencesIn(subplan)) pending.push({ id, isReady: false });
    }
  }
  return [...ordered];
}

export function relationsOf(plan: LogicalPlan): Relation[] {
  const trees = [plan.main, ...sharedInOrder(plan).map(([, subplan]) => subplan)];
  return trees.flatMap(({ relation }) => relationsIn(relation));
}

/** Every call in the plan that may fail. */
export function fallibleCallsOf(plan: LogicalPlan): Call[] {
  const parts = new Set(relationsOf(plan).flatMap(expressionsOf));
  for (const part of parts) for (const input of inputsOf(part)) if (mayFail(input)) parts.add(input);
  return [...parts].filter((part): part is Call => part.kind === "call" && part.mayFail);
}

// Recursion that does not use the stack.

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
