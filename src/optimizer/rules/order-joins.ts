// Finds the cheapest order of joins: by dynamic programming over the sets of operands where those are few, and else by
// joining whichever two parts give the fewest rows. Parts that no condition connects are joined last.

import { isDeepStrictEqual } from "node:util";
import {
  type Column,
  columnsIn,
  depthOf,
  type Expression,
  mayFail,
  referenceTo,
  substituter,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { type Compute, compute, filter, type Join, join, type Relation } from "../../logical/relation.ts";
import { columnsOf, descend, mapChildren, pause, type Recursion } from "../../logical/walk.ts";
import { comparisonAcross, comparisonIn, mayDriveJoin } from "../comparisons.ts";
import type { EqualValues, Estimator } from "../estimator.ts";
import { forEachTree, type RuleSetting } from "../rule.ts";

/** Puts joins in the order that promises the least work, however they were written. */
export const orderJoins = forEachTree(visit);

/** More than these are ordered in several parts. */
const MOST_OPERANDS = 256;
const MOST_SUBSTITUTED_DEPTH = 4;

/** Joins that may be done in any order, and what is between them. */
class Region {
  readonly operands: Operand[] = [];
  readonly conditions: Expression[] = [];
  /** They are put after the last join, the lowest first. A condition that reads one has its expression instead. */
  readonly computes: Compute["computed"][] = [];
  readonly #definitions = new Map<Column, Expression>();
  /** By the conditions so far, which are all that are above the relation at hand. */
  readonly #read = new Set<Column>();
  #joins = 0;
  /** One of the conditions so far may fail, and could be tried as a key before the other joins. */
  #hasFailingKey = false;

  *collect(relation: Relation): Recursion<void> {
    const join = relation.kind === "join" ? this.#asMovable(relation) : undefined;
    if (join) {
      this.#joins++;
      this.#hasFailingKey ||= join.conditions.some((part) => mayFail(part) && mayDriveJoin(part));
      this.#noteRead(join.conditions);
      yield* descend(this.collect(join.left));
      if (join.how === "inner") yield* descend(this.collect(join.right));
      const conditions = join.conditions.map(substituter(this.#definitions));
      if (join.how === "inner") this.conditions.push(...conditions);
      else this.operands.push({ relation: join.right, attachment: { ...join, conditions } });
    } else if (
      relation.kind === "filter" &&
      this.#leadsToJoin(relation) &&
      !relation.conditions.some(mayFail)
    ) {
      this.#noteRead(relation.conditions);
      yield* descend(this.collect(relation.input));
      this.conditions.push(...relation.conditions.map(substituter(this.#definitions)));
    } else if (relation.kind === "compute" && this.#leadsToJoin(relation) && this.#canWait(relation)) {
      const needed = [...relation.computed].filter(([column]) => this.#read.has(column));
      this.#noteRead(needed.map(([, value]) => value));
      yield* descend(this.collect(relation.input));
      for (const [column, value] of needed)
        this.#definitions.set(column, substituter(this.#definitions)(value));
      this.computes.push(relation.computed);
    } else this.operands.push({ relation });
  }

  /** A join that is not inner moves with its right, to wherever its conditions can be tried. */
  #asMovable(join: Join): Join | undefined {
    if (this.#joins === MOST_OPERANDS - 1 || join.how === "full" || join.asOf) return undefined;
    if (join.isTable && this.#hasFailingKey) return undefined;
    if (join.how !== "inner" && join.conditions.some(mayFail)) return undefined;
    return join.how === "right" ? { ...join, how: "left", left: join.right, right: join.left } : join;
  }

  #leadsToJoin(top: Relation): boolean {
    let relation = top;
    for (let steps = 0; steps < 4 && (relation.kind === "filter" || relation.kind === "compute"); steps++)
      relation = relation.input;
    return relation.kind === "join";
  }

  #canWait({ computed }: Compute): boolean {
    return [...computed].every(
      ([column, value]) =>
        !this.#read.has(column) || (!mayFail(value) && depthOf(value) <= MOST_SUBSTITUTED_DEPTH),
    );
  }

  #noteRead(expressions: readonly Expression[]): void {
    for (const column of expressions.flatMap(columnsIn)) this.#read.add(column);
  }
}

function* visit(relation: Relation, setting: RuleSetting): Recursion<Relation> {
  const region = new Region();
  if (relation.kind === "join") yield* region.collect(relation);
  // Two have only one order, and the smaller builds the table whichever side it is.
  if (region.operands.length < 3) return yield* mapChildren(relation, (child) => visit(child, setting));
  const operands: Operand[] = [];
  for (const operand of region.operands)
    operands.push({ ...operand, relation: yield* descend(visit(operand.relation, setting)) });
  const graph = new JoinGraph(operands, region.conditions, setting.estimator);
  return region.computes.reduce(compute, yield* graph.cheapest());
}

// The search for the cheapest order of one region.

const MOST_OPERANDS_SEARCHED = 12;
/** A row costs more to put in a table than to look up there. */
const COST_OF_BUILDING = 3;

interface Operand {
  readonly relation: Relation;
  /** Set for the right of a join that is not inner. It can only be that join's right. */
  readonly attachment?: Join;
}

/** A bit for each operand. */
type OperandSet = bigint;

interface Tree {
  readonly operands: OperandSet;
  readonly rows: number;
  readonly cost: number;
  /** The operand, for a tree of one. */
  readonly leaf?: Operand & { readonly needs: OperandSet };
  readonly sides?: readonly [Tree, Tree];
}

interface Condition {
  readonly expression: Expression;
  readonly needs: OperandSet;
}

function has(set: OperandSet, part: OperandSet): boolean {
  return (set & part) === part;
}

function costOf(a: Tree, b: Tree, rows: number): number {
  return a.cost + b.cost + COST_OF_BUILDING * Math.min(a.rows, b.rows) + Math.max(a.rows, b.rows) + rows;
}

/** An attachment goes on the right, and otherwise what was written first stays on the left. */
function joined(a: Tree, b: Tree, rows: number): Tree {
  const swaps =
    a.leaf?.attachment || (!b.leaf?.attachment && (b.operands & -b.operands) < (a.operands & -a.operands));
  return {
    operands: a.operands | b.operands,
    rows,
    cost: costOf(a, b, rows),
    sides: swaps ? [b, a] : [a, b],
  };
}

function canJoin(a: Tree, b: Tree): boolean {
  const fits = ({ leaf }: Tree, other: Tree): boolean =>
    !leaf?.attachment || (!other.leaf?.attachment && has(other.operands, leaf.needs));
  return fits(a, b) && fits(b, a);
}

class JoinGraph {
  readonly #estimator: Estimator;
  readonly #leaves: readonly Tree[];
  readonly #owners = new Map<Column, OperandSet>();
  /** Columns of several operands that are all equal, so that any two can be a join's keys. The fewest values first. */
  readonly #equal: (readonly Column[])[];
  readonly #conditions: Condition[] = [];
  /** Those that may fail, which wait for every other that could be their guard. */
  readonly #last: Expression[] = [];

  constructor(operands: readonly Operand[], conditions: readonly Expression[], estimator: Estimator) {
    this.#estimator = estimator;
    this.#leaves = operands.map((operand, index) => {
      const own = 1n << BigInt(index);
      for (const column of columnsOf(operand.relation)) this.#owners.set(column, own);
      if (operand.attachment?.mark) this.#owners.set(operand.attachment.mark, own);
      const needs = this.#needsOf(operand.attachment?.conditions ?? []) & ~own;
      return {
        operands: own,
        rows: estimator.rowsOf(operand.relation),
        cost: 0,
        leaf: { ...operand, needs },
      };
    });
    const attached = this.#leaves.reduce(
      (set, { operands, leaf }) => (leaf?.attachment ? set | operands : set),
      0n,
    );
    const classes = new Map<Column, Column[]>();
    const waiting: Condition[] = [];
    for (const expression of conditions) {
      const found = comparisonIn(expression);
      const needs = this.#needsOf([expression]);
      const [a, b] = found?.operator === "eq" && !found.nullable ? [found.left, found.right] : [];
      const isOfSeveral = (needs & (needs - 1n)) !== 0n;
      if (
        a?.kind === "column" &&
        b?.kind === "column" &&
        isDeepStrictEqual(a.type, b.type) &&
        isOfSeveral &&
        !(needs & attached)
      ) {
        const merged = [...new Set([a, b].flatMap(({ column }) => classes.get(column) ?? [column]))];
        for (const column of merged) classes.set(column, merged);
      } else if (needs === 0n || (mayFail(expression) && !(a && isOfSeveral)))
        waiting.push({ expression, needs });
      else this.#conditions.push({ expression, needs });
    }
    const distinctIn = (column: Column): number => estimator.distinctIn(referenceTo(column));
    this.#equal = [...new Set(classes.values())].map((columns) =>
      columns.sort((a, b) => distinctIn(a) - distinctIn(b)),
    );
    const parts = waiting.length > 0 ? this.#connectedParts() : [];
    // One that is the only link between its operands cannot wait, or they would be crossed.
    for (const condition of waiting) {
      if (mayDriveJoin(condition.expression) && !parts.some((part) => has(part, condition.needs)))
        this.#conditions.push(condition);
      else this.#last.push(condition.expression);
    }
  }

  #connectedParts(): OperandSet[] {
    const links = [
      ...this.#leaves.map(({ operands, leaf }) => operands | (leaf?.needs ?? 0n)),
      ...this.#equal.map((columns) => this.#needsOf(columns.map(referenceTo))),
      ...this.#conditions.map(({ needs }) => needs),
    ];
    return links.reduce<OperandSet[]>(
      (parts, link) => [
        ...parts.filter((part) => !(part & link)),
        parts.reduce((joint, part) => (part & link ? joint | part : joint), link),
      ],
      [],
    );
  }

  *cheapest(): Recursion<Relation> {
    const parts = this.#leaves.length > MOST_OPERANDS_SEARCHED ? this.#leaves : yield* this.#search();
    const relation = this.#relationOf(yield* this.#joinGreedily(parts));
    return relation.kind === "join" && relation.how === "inner"
      ? { ...relation, conditions: [...relation.conditions, ...this.#last] }
      : filter(relation, this.#last);
  }

  #needsOf(conditions: readonly Expression[]): OperandSet {
    return conditions.flatMap(columnsIn).reduce((set, column) => set | (this.#owners.get(column) ?? 0n), 0n);
  }

  #within({ operands }: Tree): (column: Column) => boolean {
    return (column) => ((this.#owners.get(column) ?? 0n) & operands) !== 0n;
  }

  /** The conditions that can first be tried when these two are joined. */
  #dueAt(sides: readonly [Tree, Tree]): Expression[] {
    const both = sides[0].operands | sides[1].operands;
    const isTried = (needs: OperandSet): boolean =>
      sides.some(({ operands, leaf }) => !leaf && has(operands, needs));
    return this.#conditions
      .filter(({ needs }) => has(both, needs) && !isTried(needs))
      .map(({ expression }) => expression);
  }

  /** Unset if no condition connects them. */
  #rowsOf(a: Tree, b: Tree, mustBeLinked: boolean): number | undefined {
    const [left, right] = a.leaf?.attachment ? [b, a] : [a, b];
    const attachment = right.leaf?.attachment;
    const [inLeft, inRight] = [this.#within(left), this.#within(right)];
    const keys: EqualValues[] = this.#equal.flatMap((columns) => {
      const [first, second] = [columns.find(inLeft), columns.find(inRight)];
      return first && second ? { left: referenceTo(first), right: referenceTo(second) } : [];
    });
    const due = this.#dueAt([left, right]);
    if (mustBeLinked && !attachment && keys.length + due.length === 0) return undefined;
    const others = (attachment?.conditions ?? due).filter((condition) => {
      const found = comparisonAcross(condition, inLeft);
      if (found?.operator === "eq") keys.push(found);
      return found?.operator !== "eq";
    });
    const rows = this.#estimator.joinRows(
      attachment?.how ?? "inner",
      { left: left.rows, right: right.rows },
      keys,
      others,
    );
    return attachment ? rows * this.#estimator.shareOf(due) : rows;
  }

  /** The cheapest tree of each set of operands that are connected, from those of its parts. */
  *#search(): Recursion<Tree[]> {
    const best = new Array<Tree | undefined>(2 ** this.#leaves.length);
    for (const [index, leaf] of this.#leaves.entries()) best[1 << index] = leaf;
    for (let set = 1; set < best.length; set++) {
      for (let part = (set - 1) & set; part > (set ^ part); part = (part - 1) & set) {
        const [a, b, known] = [best[part], best[set ^ part], best[set]];
        const rows = a && b && canJoin(a, b) ? (known?.rows ?? this.#rowsOf(a, b, true)) : undefined;
        if (a && b && rows !== undefined && (!known || costOf(a, b, rows) < known.cost))
          best[set] = joined(a, b, rows);
      }
      yield* pause();
    }
    // A set comes after its parts, so the largest are the last.
    let taken = 0n;
    return best.reverse().flatMap((tree) => {
      if (!tree || tree.operands & taken) return [];
      taken |= tree.operands;
      return tree;
    });
  }

  *#joinGreedily(parts: readonly Tree[]): Recursion<Tree> {
    let trees = [...parts];
    const pairsWith = (tree: Tree, others: readonly Tree[], mustBeLinked: boolean): Tree[] =>
      others.flatMap((other) => {
        const rows = canJoin(tree, other) ? this.#rowsOf(tree, other, mustBeLinked) : undefined;
        return rows === undefined ? [] : joined(tree, other, rows);
      });
    let linked: Tree[] = [];
    for (const [index, tree] of trees.entries()) {
      linked.push(...pairsWith(tree, trees.slice(0, index), true));
      yield* pause();
    }
    while (trees.length > 1) {
      const [smallest, ...larger] = trees
        .filter(({ leaf }) => !leaf?.attachment)
        .sort((a, b) => a.rows - b.rows);
      const choices = linked.length > 0 ? linked : pairsWith(smallest, larger.slice(0, 1), false);
      const next = choices.reduce((least, pair) => (pair.rows < least.rows ? pair : least));
      trees = trees.filter(({ operands }) => !(operands & next.operands));
      linked = [
        ...linked.filter(({ operands }) => !(operands & next.operands)),
        ...pairsWith(next, trees, true),
      ];
      trees.push(next);
      yield* pause();
    }
    return trees[0];
  }

  /** Within a side that has been joined, equal columns are equal already. Those of one operand are not yet. */
  #equalitiesBetween(sides: readonly Tree[]): Expression[] {
    return this.#equal.flatMap((columns) => {
      const [left, right] = sides.map((side) => {
        const own = columns.filter(this.#within(side));
        return new Set(own.map((column) => this.#owners.get(column))).size > 1 ? [own[0]] : own;
      });
      if (left.length === 0 || right.length === 0) return [];
      const pairs = [
        ...left.map((column) => [column, right[0]]),
        ...right.slice(1).map((column) => [left[0], column]),
      ];
      return pairs.map((pair) => bindCall("eq", pair.map(referenceTo)));
    });
  }

  #relationOf({ leaf, sides }: Tree): Relation {
    if (sides === undefined) return (leaf as Operand).relation;
    const [left, right] = sides.map((side) => this.#relationOf(side));
    const attachment = sides[1].leaf?.attachment;
    const due = this.#dueAt(sides);
    if (attachment) return filter({ ...attachment, left, right }, due);
    return join("inner", left, right, [...this.#equalitiesBetween(sides), ...due]);
  }
}
