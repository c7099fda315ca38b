import { conjunctsOf } from "../../functions/conjuncts.ts";
import { type Expression, mayFail, referenceTo } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { asCondition, comparable, comparableKeys, unify } from "../../functions/types/coercion.ts";
import { asOfJoin, inequalitiesOf } from "../logical/as-of.ts";
import type { PlanContext } from "../logical/context.ts";
import type { QueryNode } from "../logical/query-node.ts";
import { asTable, type Join, join, onlyTestsRight } from "../logical/relation.ts";
import { type NamedColumn, openEndedOf, type Table } from "../logical/table.ts";
import { queryError, Scope } from "./scope.ts";
import type { Unbound } from "./unbound.ts";
import { byName } from "./verbs.ts";

export interface JoinSettings {
  readonly verb: "join" | "joinAsOf";
  readonly how: Exclude<Join["how"], "mark">;
  /** Pairs that must be equal. */
  readonly keys: readonly { readonly left: Unbound; readonly right: Unbound }[];
  /** For an as-of join, how the last pair compares instead. */
  readonly inequality?: "ge" | "le";
  /** Those that have one name on both sides, and come out once. */
  readonly on: readonly string[];
  /** It names columns as an inner join's result would. */
  readonly where: Unbound | undefined;
  /** For a column of the right whose name the left has too. */
  readonly suffix: string;
}

/** The columns of an inner join. */
function pairedColumns({ verb, on, suffix }: JoinSettings, left: Table, right: Table): Table["columns"] {
  const added = [...right.columns]
    .filter(([name]) => !on.includes(name))
    .map(([name, column]) => [left.columns.has(name) ? name + suffix : name, column] as const);
  return byName(verb, [...left.columns, ...added], "Rename one first, or pass another suffix.");
}

function bindJoin(context: PlanContext, settings: JoinSettings, left: Table, right: Table): Table {
  const { verb, how, on, where, inequality } = settings;
  const { reliance } = context;
  const [leftScope, rightScope] = [left, right].map((side) => new Scope(context, verb, side));
  const added = [context.addedColumns(), context.addedColumns()];
  const conditions: Expression[] = settings.keys.map((key, index, { length }) => {
    const given = [leftScope.bind(key.left), rightScope.bind(key.right)] as const;
    // A key that may fail is computed for the rows of its side as it was written, whatever order the joins are put in.
    const pair = given.map((value, side) =>
      mayFail(value) ? referenceTo(added[side].columnFor(value)) : value,
    );
    return reliance.apply(given, () =>
      inequality && index === length - 1
        ? bindCall(inequality, comparable(`${verb}()`, pair[0], pair[1]))
        : bindCall("eq", comparableKeys(`${verb}()`, pair[0], pair[1])),
    );
  });
  const openEnded = openEndedOf([left, right]);
  if (where) {
    const value = new Scope(context, "join", {
      columns: pairedColumns(settings, left, right),
      openEnded,
    }).bind(where);
    conditions.push(...conjunctsOf(reliance.apply([value], () => asCondition("join()", value))));
    context.noteFilter(value);
  }
  const plain = join(how, added[0].addTo(left.relation), added[1].addTo(right.relation), conditions);
  const [nearestBy] = inequality ? inequalitiesOf(plain) : [];
  if (inequality && !nearestBy) throw queryError(verb, "leftOn and rightOn must each read a column.");
  const relation = asTable(nearestBy ? asOfJoin(plain, nearestBy) : plain);
  if (onlyTestsRight(settings)) return { ...left, relation };

  const columns = pairedColumns(settings, left, right);
  // A key that the left shows only later would take its name from a column of the right.
  if (columns.size > left.columns.size)
    reliance.wantAllColumns(left.openEnded.filter(({ opener }) => !opener.oneShot));
  const merged = context.addedColumns();
  const eitherOf = (name: string): NamedColumn => {
    const both = [leftScope.valuesOf(name), rightScope.valuesOf(name)];
    return {
      column: merged.columnFor(
        reliance.apply(both, () => bindCall("coalesce", unify("join()", both))),
        name,
      ),
    };
  };
  for (const name of how === "right" || how === "full" ? on : [])
    columns.set(name, how === "right" ? rightScope.find(name) : eitherOf(name));
  return { relation: merged.addTo(relation), columns, openEnded };
}

export function joinNode(left: QueryNode, right: QueryNode, settings: JoinSettings): QueryNode {
  return {
    label: settings.verb,
    inputs: [left, right],
    bind: (context, [a, b]) => bindJoin(context, settings, a, b),
  };
}
