// The general way to decorrelate. The domain is the distinct values of the outer columns that a subquery reads. Joining
// it to the subquery's tables, and grouping by it wherever the subquery groups or limits, computes the subquery for all
// of those values at once. The outer rows are then joined to their own.
//
//   orders ⋈ for each row: sum(σ items.order = orders.id)
//   orders ⟕ on id = d: sum by d(items ⋈ on order = d: distinct d of orders)

import { isDeepStrictEqual } from "node:util";
import { isNested } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { aggregateWithId } from "../../functions/aggregates.ts";
import { conjunctsOf } from "../../functions/branching.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  mayFail,
  newColumn,
  referenceTo,
  substituter,
} from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { constantOf } from "../../functions/types/constants.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import { orderKeyOf } from "../../functions/types/order.ts";
import {
  type Aggregate,
  aggregate,
  ascending,
  compute,
  type Filter,
  filter,
  type Join,
  join,
  type Limit,
  type Relation,
  SharedRelation,
  sort,
  type Union,
} from "../logical/relation.ts";
import { AddedColumns } from "../logical/table.ts";
import {
  childrenOf,
  columnsOf,
  columnsReadBy,
  descend,
  each,
  expressionsOf,
  mapExpressions,
  type Recursion,
  relationsIn,
  rewriteUpwards,
} from "../logical/walk.ts";
import { comparisonAcross, notDistinct, simplify } from "./comparisons.ts";
import type { RuleSetting } from "./rule.ts";

/** Finding the domain costs a pass over the outer rows, which pays where the subquery has this many times more. */
const ROWS_WORTH_DOMAIN = 4;

/** A subquery's rows for every value of the domain. It may have further rows, for other values. */
interface Unnested {
  readonly relation: Relation;
  /** For each outer column, the one that says which of its values a row is for. */
  readonly bound: readonly Column[];
}

function allEqual(a: readonly Column[], b: readonly Column[]): Expression[] {
  return a.map((column, index) => notDistinct(column, b[index]));
}

/** The aggregate by these further keys, and what then makes 0 of the counts of a group that it lacks. */
function regroup(
  total: Aggregate,
  { relation, bound }: Unnested,
): { groups: Relation; counts: Map<Column, Expression> } {
  const counts = new Map<Column, Expression>();
  const calls = total.calls.map((call) => {
    if (!aggregateWithId(call.function).isCount) return call;
    const result = newColumn(call.result.name, INT64);
    counts.set(call.result, bindCall("coalesce", [referenceTo(result), constantOf(INT64, 0n)]));
    return { ...call, result };
  });
  return { groups: aggregate(relation, bound, calls), counts };
}

/** A total has a row for each outer row, so the join itself can supply those that have no group. */
function totalOf({ how, right }: Join): Aggregate | undefined {
  return how === "inner" && right.kind === "aggregate" && right.keys.length === 0 ? right : undefined;
}

/** An unnest that reads no table, as in `FROM unnest(tags)`. */
function isOfOuterRow(relation: Relation): boolean {
  if (relation.kind !== "repeat" || relation.items === undefined) return false;
  let { input } = relation;
  while (input.kind === "compute") input = input.input;
  return input.kind === "values" && input.rows === 1;
}

/** The nested outer columns that only such unnests read. Those of a subquery further in get theirs from the domain. */
function onlyUnnested(right: Relation, outer: readonly Column[]): Column[] {
  const relations = relationsIn(right);
  const deeper = new Set(
    relations.flatMap((part) => (part.kind === "join" && part.isDependent ? relationsIn(part.right) : [])),
  );
  const steps = relations.filter((part) => isOfOuterRow(part) && !deeper.has(part));
  const within = new Set(steps.flatMap((step) => relationsIn(step)));
  const readElsewhere = new Set(relations.flatMap((part) => (within.has(part) ? [] : columnsReadBy(part))));
  return outer.filter((column) => isNested(column.type) && !readElsewhere.has(column));
}

export class Domain {
  readonly #join: Join;
  readonly #outer: readonly Column[];
  /** Each item would carry its whole list as a key. So these are no part of the domain, which has the row's number instead. */
  readonly #lists: readonly Column[];
  readonly #setting: RuleSetting;
  readonly #finish: (relation: Relation) => Recursion<Relation>;
  /** The relations of the subquery that read an outer column, or have an input that does. */
  readonly #correlated = new Set<Relation>();
  readonly #mayFail: boolean;
  /** All of its rows come of one filter on the outer columns, and so it has none for values that fail that. */
  readonly #hasOneFilter: boolean;
  /** Until that filter is seen to ask for equal values, which no null is. */
  #hasRowsForNull = true;
  #left: SharedRelation | undefined;
  #shared: { readonly values: SharedRelation; readonly columns: Column[] } | undefined;

  /** @param finish decorrelates the subqueries in a part of the right that no longer reads the left */
  constructor(
    dependent: Join,
    outer: readonly Column[],
    setting: RuleSetting,
    finish: (relation: Relation) => Recursion<Relation>,
  ) {
    this.#finish = finish;
    this.#lists = onlyUnnested(dependent.right, outer);
    const ordinal = newColumn("row", INT64);
    const isNumbered = this.#lists.length > 0;
    this.#join = isNumbered
      ? { ...dependent, left: { kind: "number", input: dependent.left, ordinal } }
      : dependent;
    this.#outer = isNumbered ? [ordinal, ...outer.filter((column) => !this.#lists.includes(column))] : outer;
    this.#setting = setting;
    const relations = relationsIn(dependent.right).reverse();
    for (const relation of relations) {
      const readsOuter = columnsReadBy(relation).some((column) => outer.includes(column));
      if (readsOuter || childrenOf(relation).some((child) => this.#correlated.has(child)))
        this.#correlated.add(relation);
    }
    this.#mayFail = relations.some(
      (relation) => relation.kind === "call" || expressionsOf(relation).some(mayFail),
    );
    this.#hasOneFilter = [...this.#correlated].every((relation) => {
      if (relation.kind === "aggregate") return relation.keys.length > 0 || relation === totalOf(dependent);
      if (relation.kind !== "join") return relation.kind !== "union";
      const sides = childrenOf(relation).filter((side) => this.#correlated.has(side));
      return relation.how === "inner" && !relation.isDependent && sides.length < 2;
    });
  }

  /** The dependent join as a plain one. */
  *join(): Recursion<Relation> {
    const dependent = this.#join;
    const { right, conditions } = dependent;
    const total = totalOf(dependent);
    const unnested = yield* descend(this.#push(total?.input ?? right));
    const relation = yield* descend(this.#finish(unnested.relation));
    const { bound } = unnested;
    const left = this.#left?.inPlace() ?? dependent.left;
    const isOwn = this.#hasRowsForNull
      ? allEqual(this.#outer, bound)
      : this.#outer.map((column, index) => bindCall("eq", [column, bound[index]].map(referenceTo)));
    if (total === undefined)
      return { ...dependent, left, right: relation, conditions: [...isOwn, ...conditions] };
    const { groups, counts } = regroup(total, { relation, bound });
    return filter(compute(join("left", left, groups, isOwn), counts), conditions);
  }

  #outerRows(columns: readonly Column[]): ReturnType<SharedRelation["copy"]> {
    const { left } = this.#join;
    this.#left ??= new SharedRelation(this.#setting.shared, "outer rows", left, columnsOf(left));
    return this.#left.copy(columns);
  }

  #values(): Unnested {
    if (this.#shared === undefined) {
      const { shared } = this.#setting;
      const { relation, copyOf } = this.#outerRows(this.#outer);
      const columns = this.#outer.map(copyOf);
      const values = new SharedRelation(shared, "outer values", aggregate(relation, columns), columns);
      this.#shared = { values, columns };
    }
    const { relation, copyOf } = this.#shared.values.copy();
    return { relation, bound: this.#shared.columns.map(copyOf) };
  }

  #substituter(bound: readonly Column[]): (expression: Expression) => Expression {
    return substituter(new Map(this.#outer.map((column, index) => [column, referenceTo(bound[index])])));
  }

  #readsOuter(expression: Expression): boolean {
    return columnsIn(expression).some((column) => this.#outer.includes(column));
  }

  *#push(relation: Relation): Recursion<Unnested> {
    if (!this.#correlated.has(relation)) return this.#joinTo(relation, []);
    if (this.#lists.length > 0 && isOfOuterRow(relation)) return yield* this.#unnestOuterRows(relation);
    switch (relation.kind) {
      case "union":
        return yield* this.#pushIntoUnion(relation);
      case "join":
        return yield* this.#pushIntoJoin(relation);
      case "filter":
        if (!this.#correlated.has(relation.input)) return this.#pushIntoLowestFilter(relation);
        break;
      case "number":
        if (relation.ordinal.onlyOrders) break;
        throw new SpillwayError(
          "INVALID_QUERY",
          "A LIMIT or OFFSET that is no constant is not supported in a correlated subquery.",
        );
    }
    if (!("input" in relation)) return this.#joinTo(relation, []);
    const below = yield* descend(this.#push(relation.input));
    const { relation: input, bound } = below;
    switch (relation.kind) {
      case "aggregate": {
        if (relation.keys.length > 0)
          return { relation: aggregate(input, [...relation.keys, ...bound], relation.calls), bound };
        const { groups, counts } = regroup(relation, below);
        const values = this.#values();
        return {
          ...values,
          relation: compute(join("left", values.relation, groups, allEqual(values.bound, bound)), counts),
        };
      }
      case "head":
        return { relation: { ...relation, input, keys: [...new Set([...relation.keys, ...bound])] }, bound };
      case "window": {
        const added = new AddedColumns();
        const keys = bound.map((column) => added.columnFor(orderKeyOf(referenceTo(column))));
        const calls = relation.calls.map((call) => ({
          ...call,
          partition: [...new Set([...keys, ...call.partition])],
        }));
        return { relation: { ...relation, input: added.addTo(input), calls }, bound };
      }
      case "limit":
        return { relation: yield* this.#limitEach(relation, below), bound };
      default:
        return { relation: mapExpressions({ ...relation, input }, this.#substituter(bound)), bound };
    }
  }

  /** Numbered rows are distinct already. */
  *#unnestOuterRows(step: Relation): Recursion<Unnested> {
    const columns = [...this.#outer, ...this.#lists];
    const { relation: rows, copyOf } = this.#outerRows(columns);
    const substitute = substituter(new Map(columns.map((column) => [column, referenceTo(copyOf(column))])));
    const relation = yield* rewriteUpwards(step, (part) =>
      part.kind === "values" ? join("inner", part, rows, []) : mapExpressions(part, substitute),
    );
    return { relation, bound: this.#outer.map(copyOf) };
  }

  #joinTo(input: Relation, conditions: readonly Expression[]): Unnested {
    const { relation, bound } = this.#values();
    return { relation: join("inner", input, relation, conditions.map(this.#substituter(bound))), bound };
  }

  /**
   * Where each outer column equals something of the subquery's, that can stand for it, and no domain is needed. The
   * subquery is then computed for values that no outer row has, so nothing in it may fail.
   */
  #pushIntoLowestFilter({ input, conditions: given }: Filter): Unnested {
    const conditions = simplify(given);
    const own = filter(
      input,
      conditions.filter((condition) => !this.#readsOuter(condition) && !mayFail(condition)),
    );
    const rest = conditions.filter((condition) => this.#readsOuter(condition) || mayFail(condition));
    const equalities = rest.map((condition) =>
      comparisonAcross(condition, (column) => this.#outer.includes(column)),
    );
    const equals = this.#outer.flatMap((column) => {
      const { type } = column;
      const found = equalities.find(
        (equality) =>
          equality?.operator === "eq" &&
          !equality.nullable &&
          equality.left.kind === "column" &&
          equality.left.column === column &&
          isDeepStrictEqual(equality.right.type, type),
      );
      // Floats may be equal and yet differ.
      return found && type.kind !== "float" && !isNested(type) ? found.right : [];
    });
    if (this.#hasOneFilter && equals.length === this.#outer.length) this.#hasRowsForNull = false;
    const { estimator } = this.#setting;
    const needsDomain =
      equals.length < this.#outer.length ||
      this.#mayFail ||
      estimator.rowsOf(this.#join.left) * ROWS_WORTH_DOMAIN < estimator.rowsOf(own);
    if (needsDomain) return this.#joinTo(own, rest);
    const added = new AddedColumns();
    const bound = equals.map((value) => added.columnFor(value));
    const substitute = this.#substituter(bound);
    const isKnown = (this.#hasRowsForNull ? bound : []).map((column) =>
      bindCall("isNotNull", [referenceTo(column)]),
    );
    const others = rest.filter((_, index) => !equals.some((value) => value === equalities[index]?.right));
    return { relation: filter(added.addTo(own), [...isKnown, ...others.map(substitute)]), bound };
  }

  *#limitEach({ count, offset }: Limit, { relation, bound }: Unnested): Recursion<Relation> {
    const keys = [...new Set(bound)];
    const first = (input: Relation, rows: number, by: readonly Column[]): Relation =>
      rows === Infinity ? input : { kind: "head", input, keys: by, order: [], count: rows };
    if (offset === 0) return first(relation, count, keys);
    // The rows are numbered, so that each group's first can be taken away and the rest put in order again.
    const ordinal = newColumn("place", INT64);
    // A shared relation is out of reach later.
    const input = yield* descend(this.#finish(first(relation, offset + count, keys)));
    const numbered: Relation = { kind: "number", input, ordinal };
    const rows = new SharedRelation(
      this.#setting.shared,
      "rows before OFFSET",
      numbered,
      columnsOf(numbered),
    );
    const { relation: copy, copyOf } = rows.copy([ordinal, ...keys]);
    const isSkipped = bindCall("eq", [ordinal, copyOf(ordinal)].map(referenceTo));
    const rest = join("anti", rows.inPlace(), first(copy, offset, keys.map(copyOf)), [isSkipped]);
    return sort(rest, [ascending(ordinal)]);
  }

  *#pushIntoUnion({ columns, branches }: Union): Recursion<Unnested> {
    const pushed = yield* each(branches, (branch) => this.#push(branch.relation));
    const bound = this.#outer.map(({ name, type }) => newColumn(name, type));
    const widened = pushed.map(({ relation, bound }, index) => ({
      relation,
      columns: [...branches[index].columns, ...bound],
    }));
    return { relation: { kind: "union", columns: [...columns, ...bound], branches: widened }, bound };
  }

  *#pushIntoJoin(given: Join): Recursion<Unnested> {
    const { how, isDependent, asOf } = given;
    const [isLeftCorrelated, isRightCorrelated] = [given.left, given.right].map((side) =>
      this.#correlated.has(side),
    );
    if (how === "inner" && !asOf && !isLeftCorrelated && !isRightCorrelated) {
      const conditions = given.conditions.flatMap(conjunctsOf);
      const input = { ...given, conditions: conditions.filter((condition) => !this.#readsOuter(condition)) };
      return this.#pushIntoLowestFilter({
        kind: "filter",
        input,
        conditions: conditions.filter((condition) => this.#readsOuter(condition)),
      });
    }
    // A side whose rows come out alone needs to say which value they are for.
    const needsLeft = isLeftCorrelated || isDependent || asOf || (how !== "inner" && how !== "right");
    const needsRight = !isDependent && (isRightCorrelated || how === "right" || how === "full");
    const left = needsLeft ? yield* descend(this.#push(given.left)) : undefined;
    const right = needsRight ? yield* descend(this.#push(given.right)) : undefined;
    let { bound } = (how === "right" ? right : left) ?? right ?? { bound: [] };
    const substitute = this.#substituter(bound);
    const joined = mapExpressions(given, substitute) as Join;
    const relation = {
      ...joined,
      left: left?.relation ?? given.left,
      right:
        right?.relation ??
        (isDependent
          ? yield* rewriteUpwards(given.right, (part) => mapExpressions(part, substitute))
          : given.right),
      conditions: [...(left && right ? allEqual(left.bound, right.bound) : []), ...joined.conditions],
    };
    if (how !== "full" || !left || !right) return { relation, bound };
    const added = new AddedColumns();
    bound = left.bound.map((column, index) =>
      added.columnFor(bindCall("coalesce", [column, right.bound[index]].map(referenceTo))),
    );
    return { relation: added.addTo(relation), bound };
  }
}
