import { allOf, conjunctsOf } from "../../../functions/conjuncts.ts";
import { type Column, columnsIn, type Expression, referenceTo } from "../../../functions/expression.ts";
import { asOfJoin, inequalitiesOf } from "../../logical/as-of.ts";
import { compute, type Join, join, onlyTestsRight, type Relation } from "../../logical/relation.ts";
import { unionAll } from "../../logical/set-operations.ts";
import { openEndedOf, type Table } from "../../logical/table.ts";
import { atLeastOnce } from "../../logical/unnest.ts";
import { columnsOf } from "../../logical/walk.ts";
import type { JoinSyntax, Name, TableSyntax } from "../parser/tree.ts";
import { callFunction } from "./calls.ts";
import { Expressions } from "./expressions.ts";
import { columnsBehind } from "./grouping.ts";
import { uniqueNames } from "./outputs.ts";
import { sampled } from "./samples.ts";
import { type Names, Scope, type Visible } from "./scope.ts";
import { checkDependence, Stage } from "./stage.ts";
import type { Binding, Environment } from "./statement.ts";
import { aliasedNames, bindTable, RANGES, UNNAMED } from "./tables.ts";

/** A FROM, or a part of one. */
export interface From extends Names {
  readonly relation: Relation;
  /** The relation is an inner join that was written here. */
  readonly isJoin: boolean;
}

/** What USING makes of the sides: their columns, each shared one once and in the left's place, and what must be equal. */
interface Shared {
  readonly columns: readonly Visible[];
  readonly conditions: readonly Expression[];
  /** For a full join, whichever side's value is there. */
  readonly computed: ReadonlyMap<Column, Expression>;
}

function sharedNames(syntax: JoinSyntax, left: Scope, right: Scope): readonly Name[] {
  if (!syntax.isNatural) return syntax.using ?? [];
  left.binding.context.reliance.wantAllColumns(openEndedOf([left, right]));
  const names = left.columnsOf(undefined).map(({ name }) => ({ text: name, at: syntax.at, isQuoted: false }));
  const shared = names.filter((name) => right.column(undefined, name));
  if (shared.length > 0) return shared;
  left.binding.context.reliance.lacking = openEndedOf([left, right]);
  left.binding.context.forgive(
    left.binding.sql.error(syntax.at, "The sides of this NATURAL JOIN have no column in common."),
  );
  return [];
}

function shareColumns(binding: Binding, syntax: JoinSyntax, sides: readonly From[]): Shared {
  const scopes = sides.map((side) => new Scope({ binding }, side));
  let columns = [...sides[0].columns, ...sides[1].columns];
  const conditions: Expression[] = [];
  const computed = new Map<Column, Expression>();
  for (const name of sharedNames(syntax, scopes[0], scopes[1])) {
    const pair = scopes.flatMap((scope) => {
      const found = scope.column(undefined, name);
      if (found === undefined) binding.context.forgive(scope.unknown([name]));
      return found ?? [];
    });
    if (pair.length < scopes.length) continue;
    const values = pair.map((visible, side) => scopes[side].valuesOf(visible, name.at));
    const isInequality = syntax.isAsOf && name === syntax.using?.at(-1);
    conditions.push(callFunction(binding, name.at, isInequality ? ">=" : "=", values));
    let { column } = pair[Number(syntax.how === "right")];
    if (syntax.how === "full") {
      const either = callFunction(binding, name.at, "coalesce", values);
      column = binding.context.column(pair[0].name, either.type, values);
      computed.set(column, either);
    }
    columns = columns.flatMap((known): Visible[] => {
      if (!pair.includes(known)) return [known];
      return [
        ...(known === pair[0]
          ? [{ table: undefined, name: known.name, otherName: known.otherName, column }]
          : []),
        { ...known, isMerged: known === pair[0] || known.otherName !== name.text.toLowerCase() },
      ];
    });
  }
  return { columns, conditions, computed };
}

function readsSide(scope: Scope, answer: Column, side: Relation): boolean {
  const columns = columnsOf(side);
  return columnsBehind(scope, referenceTo(answer)).some((column) => columns.has(column));
}

function answersIn({ binding }: Scope, condition: Expression): Column[] {
  return columnsIn(condition).filter((column) => binding.subqueries.has(column));
}

function hasSubqueryOfBoth(scope: Scope, condition: Expression, { left, right }: Join): boolean {
  return answersIn(scope, condition).some(
    (answer) => readsSide(scope, answer, left) && readsSide(scope, answer, right),
  );
}

/**
 * The ON of a join that is not inner is no filter, so a subquery in it is joined to the side that it reads. One that
 * reads both filters the other side for each row of the side that is kept.
 */
function withSubqueries(scope: Scope, given: Join): Join {
  const { binding } = scope;
  const kept =
    given.how === "right" ? { ...given, how: "left" as const, left: given.right, right: given.left } : given;
  const [left, right] = [kept.left, kept.right].map((side) => new Stage(binding, side));
  const waiting = kept.conditions.filter((condition) => left.subqueriesIn(condition).length > 0);
  if (waiting.length === 0) return given;
  const ofBoth = waiting.filter((condition) => {
    if (hasSubqueryOfBoth(scope, condition, kept)) return true;
    for (const answer of answersIn(scope, condition))
      (readsSide(scope, answer, kept.left) ? left : right).prepare(referenceTo(answer));
    return false;
  });
  const conditions = kept.conditions.filter((condition) => !ofBoth.includes(condition));
  if (ofBoth.length === 0) return { ...kept, left: left.finish(), right: right.finish(), conditions };
  // The other conditions go along, so that the subquery is asked only about pairs that meet them.
  right.filter(allOf([...conditions, ...ofBoth]));
  return { ...kept, left: left.finish(), right: right.finish(), conditions: [] };
}

function bindAsOf(scope: Scope, { at }: JoinSyntax, given: Join): Join {
  const { sql } = scope.binding;
  if (given.isDependent) throw sql.unsupported(at, "An ASOF JOIN whose right reads its left");
  if (given.conditions.some((condition) => hasSubqueryOfBoth(scope, condition, given)))
    throw sql.unsupported(at, "A subquery of both sides of an ASOF JOIN");
  const whole = { ...withSubqueries(scope, { ...given, how: "left" }), how: given.how };
  const found = inequalitiesOf(whole);
  if (found.length === 1) return asOfJoin(whole, found[0]);
  throw sql.error(
    at,
    `An ASOF JOIN needs one inequality between its sides, such as a.time >= b.time, and this has ${found.length || "none"}.`,
  );
}

/** As in DuckDB, subqueries with no alias are numbered from the second on. */
function numbered(from: From, before: Scope): From {
  if (from.columns[0]?.table !== UNNAMED) return from;
  const count = before.tables.filter((table) => table.startsWith(UNNAMED)).length;
  const renamed = (column: Visible): Visible =>
    column.table === UNNAMED ? { ...column, table: UNNAMED + (count + 1) } : column;
  return count === 0 ? from : { ...from, columns: from.columns.map(renamed) };
}

/** A full join, made of a left join and the rows of the right that match none. */
function withUnmatched({ context }: Binding, paired: From, unmatched: From): From {
  const tables = [paired, unmatched].map(({ relation, columns }) => {
    const first = paired.columns.length - columns.length;
    const byPlace = new Map(columns.map((column, index) => [`${first + index}`, column]));
    return { relation, columns: byPlace, openEnded: [] };
  });
  const { relation, columns } = unionAll(context, "FULL JOIN", tables);
  const merged = paired.columns.map((visible, place) => ({ ...visible, ...columns.get(`${place}`) }));
  return { ...paired, relation, columns: merged };
}

/** @param onlyUnmatched asks for the rows of the right that match none */
async function bindJoin(environment: Environment, syntax: JoinSyntax, onlyUnmatched = false): Promise<From> {
  const { binding } = environment;
  const { at } = syntax;
  if (syntax.how === "positional") throw binding.sql.unsupported(at, "POSITIONAL JOIN");
  const how = syntax.how === "cross" ? "inner" : syntax.how;
  const left = await bindFrom(environment, syntax.left);
  // Any subquery or function in FROM may read what comes before it.
  const before = new Scope(environment, left);
  const right = numbered(await bindFrom(before.inner, syntax.right), before);
  const { columns, conditions, computed } = shareColumns(binding, syntax, [left, right]);
  const names = { columns, openEnded: openEndedOf([left, right]) };
  const scope = new Scope(environment, names);
  const on = syntax.on && (await new Expressions(scope, { isOfRows: true }).condition("ON", syntax.on));

  const plain = checkDependence(join(how, left.relation, right.relation, conditions));
  const whole = { ...plain, conditions: [...conditions, ...(on ? conjunctsOf(on) : [])] };
  if (syntax.isAsOf) {
    const relation = compute(bindAsOf(scope, syntax, whole), computed);
    return { ...(onlyTestsRight(whole) ? left : names), relation, isJoin: false };
  }
  if (how === "inner") {
    const stage = new Stage(binding, plain, true);
    if (on) stage.filter(on);
    const relation = stage.finish();
    return { ...names, relation, isJoin: relation.kind === "join" };
  }
  // `LEFT JOIN unnest(…) ON true` streams, with no join.
  const isOfItems = syntax.right.kind === "function" && how === "left" && on?.kind === "constant" && on.value;
  if (isOfItems && right.relation.kind === "repeat")
    return {
      ...names,
      relation: { ...plain, how: "inner", right: atLeastOnce(right.relation) },
      isJoin: false,
    };
  if (plain.isDependent && (how === "right" || how === "full"))
    throw binding.sql.unsupported(at, `A ${how.toUpperCase()} JOIN whose right reads its left`);
  const finish = (given: Join, visible: Names): From => ({
    ...visible,
    relation: compute(checkDependence(withSubqueries(scope, given)), computed),
    isJoin: false,
  });
  if (onlyUnmatched) return finish({ ...whole, how: "anti", left: whole.right, right: whole.left }, right);
  if (how !== "full" || !on || !hasSubqueryOfBoth(scope, on, whole))
    return finish(whole, onlyTestsRight(whole) ? left : names);
  const paired = finish({ ...whole, how: "left" }, names);
  return withUnmatched(binding, paired, await bindJoin(environment, syntax, true));
}

/** Two names for one column are two keys to GROUP BY, of which a grouping set may have only one. */
function withOwnColumns({ context }: Binding, table: Table): Table {
  const seen = new Set<Column>();
  const copies = new Map<Column, Expression>();
  const columns = [...table.columns].map(([name, named]) => {
    if (named.unreadable || (!seen.has(named.column) && seen.add(named.column)))
      return [name, named] as const;
    const value = referenceTo(named.column);
    const column = context.column(name, value.type, [value]);
    copies.set(column, value);
    return [name, { ...named, column }] as const;
  });
  return { ...table, relation: compute(table.relation, copies), columns: new Map(columns) };
}

export async function bindFrom(environment: Environment, syntax: TableSyntax): Promise<From> {
  const { binding } = environment;
  await binding.context.step();
  const { sample, ...whole } = syntax;
  if (sample) return sampled(environment, await bindFrom(environment, whole), sample);
  let from: From;
  if (syntax.kind === "join") {
    from = await bindJoin(environment, syntax);
    if (syntax.alias === undefined) return from;
  } else {
    const { table: given, name } = await bindTable(environment, syntax);
    const table = withOwnColumns(binding, given);
    const columns = [...table.columns].map(([own, column]) => ({ ...column, table: name, name: own }));
    from = { relation: table.relation, openEnded: table.openEnded, columns, isJoin: false };
    // As in DuckDB, `range(3) i` names both the table and its column.
    if (
      syntax.kind === "function" &&
      [...RANGES, "unnest"].includes(syntax.call.name) &&
      syntax.alias &&
      !syntax.columnAliases
    )
      from = {
        ...from,
        columns: [{ ...columns[0], name: syntax.alias.text, otherName: name }, ...columns.slice(1)],
      };
  }
  const visible = from.columns.filter(({ isMerged }) => !isMerged);
  const names = uniqueNames(
    aliasedNames(
      binding,
      syntax.at,
      visible.map(({ name }) => name),
      syntax.columnAliases,
      from.openEnded,
    ),
  );
  return {
    ...from,
    columns: visible.map((column, place) => ({
      ...column,
      table: syntax.alias?.text ?? column.table,
      name: names[place],
    })),
  };
}
