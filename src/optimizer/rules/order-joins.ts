import {
  type Column,
  columnsIn,
  depthOf,
  type Expression,
  mayFail,
  substituter,
} from "../../../functions/expression.ts";
import { descend, type Recursion } from "../../logical/recursion.ts";
import { type Compute, compute, type Join, type Relation } from "../../logical/relation.ts";
import { mapChildren } from "../../logical/walk.ts";
import { mayDriveJoin } from "../comparisons.ts";
import { JoinGraph, type Operand } from "../join-graph.ts";
import { forEachTree, type RuleSetting } from "../rule.ts";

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

/** Puts joins in the order that promises the least work, however they were written. */
export const orderJoins = forEachTree(visit);
