// The caller's functions run on the calling thread, and may have effects. So each call is taken out of its expression
// and becomes an operator (operators/call-function.ts), with a column that says which rows reach the call.

import { SpillwayError } from "../../../errors/spillway-error.ts";
import { allOf } from "../../../functions/branching.ts";
import { describe } from "../../../functions/describe.ts";
import {
  columnsIn,
  type Expression,
  ExpressionMap,
  hasMapping,
  inputsOf,
  type Mapping,
  mayFail,
  newColumn,
  operationOf,
  readsOnly,
  referenceTo,
  withInputs,
} from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { compute, filter, type Join, type Relation } from "../../logical/relation.ts";
import { AddedColumns } from "../../logical/table.ts";
import { columnsOf, expressionsOf, rewriteUpwards } from "../../logical/walk.ts";
import { forEachTree } from "../rule.ts";

/** Gives each call of the caller's functions a relation of its own, so that no other rule can copy it. */
export const hoistFunctions = forEachTree((root) => {
  const hoisters = new Map<Relation, Hoister>();
  return rewriteUpwards(root, (relation) => hoistFrom(relation, hoisters));
});

/** Makes a value null for the rows that do not reach it. */
type Guard = (value: Expression) => Expression;

const EVERY_ROW: Guard = (value) => value;

/** The inputs of a `when` that gives `value` for the rows that the `earlier` inputs of an operation leave open. */
function choices(
  operation: string | undefined,
  earlier: readonly Expression[],
  value: Expression,
): Expression[] {
  const unless = (conditions: readonly Expression[]): Expression[] =>
    conditions.flatMap((condition) => [condition, { kind: "constant", type: value.type, value: null }]);
  switch (operation) {
    case "or":
      return unless(earlier);
    case "and":
      return unless(earlier.map((input) => bindCall("not", [input])));
    case "coalesce":
      return unless(earlier.map((input) => bindCall("isNotNull", [input])));
    case "when": {
      const passedOver = earlier.filter((_, index) => index % 2 === 0 && index + 1 < earlier.length);
      return [...unless(passedOver), ...(earlier.length % 2 === 1 ? earlier.slice(-1) : [])];
    }
    default:
      return [];
  }
}

function within(guard: Guard, operation: string | undefined, earlier: readonly Expression[]): Guard {
  if (choices(operation, earlier, literalOf(true)).length === 0) return guard;
  return (value) => guard(bindCall("when", [...choices(operation, earlier, value), value]));
}

/** What the uses of one call have come to so far. */
interface Made {
  result?: Expression;
  /** True for the rows that it has been made for, and null for others. Unset if that is all of them. */
  reached?: Expression | undefined;
}

/** Stacks a call on a relation for each function that it takes out of an expression. No row has one call twice. */
class Hoister {
  relation: Relation;
  readonly #made = new ExpressionMap<Made>();

  constructor(input: Relation) {
    this.relation = input;
  }

  hoist(expression: Expression, guard = EVERY_ROW): Expression {
    if (!hasMapping(expression)) return expression;
    const made = this.#made.intern(expression, () => ({}));
    if (made.result && !made.reached) return made.result;
    const inputs: Expression[] = [];
    for (const input of inputsOf(expression)) {
      const inner = hasMapping(input) ? within(guard, operationOf(expression), [...inputs]) : guard;
      inputs.push(this.hoist(input, inner));
    }
    if (expression.kind === "map") return this.#complete(made, { ...expression, inputs }, guard);
    const result = withInputs(expression, inputs);
    if (guard === EVERY_ROW) made.result = result;
    return result;
  }

  /** Calls it for the rows that reach this use and did not reach an earlier one. */
  #complete(made: Made, mapping: Mapping, guard: Guard): Expression {
    const { result: earlier, reached } = made;
    const [result, condition] = this.#call(mapping, reached ? within(guard, "or", [reached]) : guard);
    const either = (a: Expression | undefined, b: Expression): Expression =>
      a ? bindCall("coalesce", [a, b]) : b;
    made.result = either(earlier, result);
    made.reached = condition && guard !== EVERY_ROW ? either(reached, condition) : undefined;
    return made.result;
  }

  #call(mapping: Mapping, guard: Guard): [result: Expression, condition: Expression | undefined] {
    const added = new AddedColumns();
    const own = columnsOf(this.relation);
    const values = mapping.inputs.map((input) => {
      // Only expressions may read the query around.
      if (!readsOnly(input, own) && input.kind === "column") return added.computed(input);
      return added.columnFor(mayFail(input) ? guard(input) : input);
    });
    const condition = guard === EVERY_ROW ? undefined : added.columnFor(guard(literalOf(true)));
    const result = newColumn(describe(mapping), mapping.type);
    const input = added.addTo(this.relation);
    this.relation = { kind: "call", input, function: mapping.function, values, condition, result };
    return [referenceTo(result), condition && referenceTo(condition)];
  }
}

const SIDES = ["left", "right"] as const;

function isPlainJoin(relation: Relation): relation is Join {
  return relation.kind === "join" && relation.how === "inner" && !relation.asOf && !relation.isDependent;
}

/** The smallest input of a join, or of the inner joins below it, that has all that the expression reads of it. */
function tableOf(join: Join, expression: Expression): Relation | undefined {
  const columns = columnsIn(expression);
  const sides = SIDES.filter((side) => {
    const own = columnsOf(join[side]);
    return columns.some((column) => own.has(column));
  });
  if (sides.length !== 1) return undefined;
  const side = join[sides[0]];
  return (isPlainJoin(side) && !side.isTable && tableOf(side, expression)) || side;
}

function isKey(join: Join, condition: Expression): boolean {
  if (operationOf(condition) !== "eq") return false;
  const [a, b] = inputsOf(condition).map((input) => tableOf(join, input));
  return a !== undefined && b !== undefined && a !== b;
}

/** Has a join's tables make its calls, each for the rows that pass the earlier conditions on that table. */
function hoistToTables(join: Join): Join {
  const hoisters = new Map<Relation, Hoister>();
  const earlier: [table: Relation | undefined, condition: Expression][] = [];
  const hoist = (expression: Expression): Expression => {
    if (!hasMapping(expression)) return expression;
    const table = isKey(join, expression) ? undefined : tableOf(join, expression);
    if (table === undefined && expression.kind !== "map")
      return withInputs(expression, inputsOf(expression).map(hoist));
    if (table === undefined)
      throw new SpillwayError(
        "INVALID_QUERY",
        `${describe(expression)} must read just one side of its join. Only an inner join can call a function for each pair.`,
      );
    const hoister = hoisters.get(table) ?? new Hoister(table);
    hoisters.set(table, hoister);
    const passed = earlier.flatMap(([own, condition]) => (own === table ? condition : []));
    const guard: Guard = (value) => bindCall("when", [allOf(passed), value]);
    return hoister.hoist(expression, passed.length > 0 ? guard : EVERY_ROW);
  };
  for (const condition of join.conditions) earlier.push([tableOf(join, condition), hoist(condition)]);
  const comparison = join.comparison && hoist(join.comparison);
  const withCalls = (given: Join): Join => {
    const [left, right] = SIDES.map((name) => {
      const side = given[name];
      const inner = isPlainJoin(side) ? withCalls(side) : side;
      const top = hoisters.get(side)?.relation;
      return top ? replaceBase(top, side, inner) : inner;
    });
    return { ...given, left, right };
  };
  return { ...withCalls(join), conditions: earlier.map(([, condition]) => condition), comparison };
}

/** A stack of calls and computations, on another relation. */
function replaceBase(top: Relation, base: Relation, other: Relation): Relation {
  return top === base || !("input" in top) ? other : { ...top, input: replaceBase(top.input, base, other) };
}

/** An inner join needs only its keys. Other calls are made for the pairs that match, and so is what they may guard. */
function hoistFromJoin(join: Join): Relation {
  if (!isPlainJoin(join)) return hoistToTables(join);
  const first = join.conditions.findIndex(hasMapping);
  const isLate = (condition: Expression, place: number): boolean =>
    place >= first && mayFail(condition) && !isKey(join, condition);
  const early = join.conditions.filter((condition, place) => !isLate(condition, place));
  const late = join.conditions.filter(isLate);
  return filter(hoistToTables({ ...join, conditions: early }), late);
}

/** @param hoisters each by the relation that it ended with, so that the next above can use its calls */
function hoistFrom(given: Relation, hoisters: Map<Relation, Hoister>): Relation {
  if (!expressionsOf(given).some(hasMapping)) return given;
  const relation = given.kind === "join" ? hoistFromJoin(given) : given;
  if (relation.kind !== "compute" && relation.kind !== "filter") return relation;
  const hoister = hoisters.get(relation.input) ?? new Hoister(relation.input);
  hoisters.delete(relation.input);
  if (relation.kind === "compute") {
    const computed = new Map([...relation.computed].map(([column, value]) => [column, hoister.hoist(value)]));
    hoister.relation = compute(hoister.relation, computed);
  } else {
    for (const condition of relation.conditions) {
      const hoisted = hoister.hoist(condition);
      hoister.relation = filter(hoister.relation, [hoisted]);
    }
  }
  hoisters.set(hoister.relation, hoister);
  return hoister.relation;
}
