// FROM: joins, tables, table functions and samples.

import { suggestName } from "../../../errors/messages.ts";
import { allOf, conjunctsOf } from "../../../functions/branching.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  newColumn,
  referenceTo,
} from "../../../functions/expression.ts";
import { family } from "../../../functions/families.ts";
import { knownValue } from "../../../functions/fold.ts";
import { bindCall, checkArity } from "../../../functions/registry.ts";
import { failure } from "../../../functions/scalar/logic.ts";
import { seriesOf } from "../../../functions/series.ts";
import { constantOf, literalOf } from "../../../functions/types/constants.ts";
import { FLOAT64, INT64 } from "../../../functions/types/exact-types.ts";
import { asOfJoin, inequalitiesOf } from "../../logical/as-of.ts";
import {
  ascending,
  asTable,
  compute,
  filter,
  type Join,
  join,
  limit,
  ONE_ROW,
  type OrderKey,
  onlyTestsRight,
  type Relation,
  sort,
  type WindowCall,
} from "../../logical/relation.ts";
import { unionAll } from "../../logical/set-operations.ts";
import type { OpenSource } from "../../logical/source-history.ts";
import { openEndedOf, type Table } from "../../logical/table.ts";
import { atLeastOnce } from "../../logical/unnest.ts";
import { columnsOf, outerColumnsOf } from "../../logical/walk.ts";
import type { CallSyntax, JoinSyntax, Name, SampleSyntax, Syntax, TableSyntax } from "../parser/tree.ts";
import { atPlace, type Binding, callFunction, passedFor } from "./binding.ts";
import { binderOf } from "./expressions.ts";
import { uniqueNames } from "./outputs.ts";
import { bindPivotOrUnpivot } from "./pivots.ts";
import { bindReader, fileTable, type NamedTable, READERS } from "./readers.ts";
import { checkDependence, RelationBuilder } from "./relation-builder.ts";
import {
  type CommonTable,
  columnsBehind,
  type Environment,
  type ExpressionBinder,
  type Names,
  NO_NAMES,
  Scope,
  type Visible,
} from "./scope.ts";
import { bindUnnestTable } from "./unnests.ts";

/** A FROM, or a part of one. */
interface From extends Names {
  readonly relation: Relation;
  /** The relation is an inner join that was written here. */
  readonly isJoin: boolean;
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

// Joins.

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

function shareColumns(
  { binding, bindQuery }: Environment,
  syntax: JoinSyntax,
  sides: readonly From[],
): Shared {
  const scopes = sides.map((side) => new Scope({ binding, bindQuery }, side));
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
  const [left, right] = [kept.left, kept.right].map((side) => new RelationBuilder(binding, side));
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
  const { columns, conditions, computed } = shareColumns(environment, syntax, [left, right]);
  const names = { columns, openEnded: openEndedOf([left, right]) };
  const scope = new Scope(environment, names);
  const on = syntax.on && (await binderOf(scope, { isOfRows: true }).condition("ON", syntax.on));

  const plain = checkDependence(join(how, left.relation, right.relation, conditions));
  const whole = { ...plain, conditions: [...conditions, ...(on ? conjunctsOf(on) : [])] };
  if (syntax.isAsOf) {
    const relation = compute(bindAsOf(scope, syntax, whole), computed);
    return { ...(onlyTestsRight(whole) ? left : names), relation, isJoin: false };
  }
  if (how === "inner") {
    const builder = new RelationBuilder(binding, plain, true);
    if (on) builder.filter(on);
    const relation = builder.finish();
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

// Single tables.

const UNNAMED = "unnamed_subquery";
const RANGES = ["range", "generate_series"];

/** The names of a table's columns, of which a list such as that in `t(a, b)` replaces the first. */
function aliasedNames(
  { sql, context }: Binding,
  at: number,
  names: readonly string[],
  aliases: readonly Name[] = [],
  openEnded: readonly OpenSource[] = [],
): string[] {
  if (aliases.length <= names.length) return names.map((name, place) => aliases[place]?.text ?? name);
  context.reliance.lacking = openEnded;
  throw sql.error(at, `This names ${aliases.length} columns, but has only ${names.length}.`);
}

export function renamed(table: Table, names: readonly string[]): Table {
  return {
    ...table,
    columns: new Map([...table.columns.values()].map((column, place) => [names[place], column])),
  };
}

/** It runs once, unless it only names files, or is another table for each row of a query around it. */
export function commonTable(common: CommonTable): Promise<Table> {
  const { syntax, environment } = common;
  const { binding } = environment;
  const { context } = binding;
  const bind = async (): Promise<Table> => {
    const table = await environment.bindQuery(syntax.query, environment);
    const names = [...table.columns.keys()];
    return renamed(
      table,
      uniqueNames(aliasedNames(binding, syntax.name.at, names, syntax.columnAliases, table.openEnded)),
    );
  };
  const runsAgain = ({ relation }: Table): boolean =>
    relation.kind === "scan"
      ? context.sources[relation.source].opener[common.isReadInParts ? "isColumnar" : "isFiles"] === true
      : environment.outer !== undefined && outerColumnsOf(relation).size > 0;
  return context.reusable(common, syntax.name.text, bind, runsAgain);
}

async function tableByName(environment: Environment, at: number, path: readonly Name[]): Promise<NamedTable> {
  const { binding } = environment;
  const { sql, catalog, context } = binding;
  const { text: name } = path[path.length - 1];
  const known: string[] = [];
  for (let { common } = environment; common && path.length === 1; common = common.environment.common) {
    if (common.name === name.toLowerCase()) return { table: await commonTable(common), name };
    known.push(common.name);
  }
  // Every table is in DuckDB's default schema.
  const isInMain = path.length === 1 || (path.length === 2 && path[0].text.toLowerCase() === "main");
  const registered = isInMain ? catalog.table(name) : undefined;
  if (registered) return { table: await context.table(registered), name };
  if (!isInMain) throw sql.unsupported(at, "A table in a schema", "A path goes in single quotes.");
  if (/[./]/.test(name)) return fileTable(binding, at, [name]);
  const suggestion = suggestName(name, [...known, ...catalog.names()]);
  throw sql.error(
    at,
    `There is no table "${name}".${suggestion} Register it, or put a path in single quotes.`,
  );
}

async function tableOfFunction(environment: Environment, call: Syntax & CallSyntax): Promise<NamedTable> {
  const { binding } = environment;
  const { sql } = binding;
  const { at, name } = call;
  const expressions = binderOf(new Scope(environment), { isOfRows: true });
  if (RANGES.includes(name)) return { table: await bindRange(expressions, call), name };
  if (name === "unnest") return { table: await bindUnnestTable(expressions, call), name };
  const format = READERS.get(name);
  if (format) return bindReader(expressions, call, format);
  const suggestion = suggestName(name, ["unnest", ...RANGES, ...READERS.keys()]);
  throw sql.unsupported(at, `The table function ${name}()`, suggestion.trim());
}

function withOrdinality({ relation, columns, openEnded, ordinal: own }: NamedTable["table"]): Table {
  const ordinal = own ?? newColumn("row", INT64);
  const column = newColumn("ordinality", INT64);
  const [name] = uniqueNames([...columns.keys(), column.name]).slice(-1);
  const computed = new Map([[column, bindCall("add", [referenceTo(ordinal), literalOf(1)])]]);
  return {
    relation: compute(own ? relation : { kind: "number", input: relation, ordinal }, computed),
    columns: new Map([...columns, [name, { column }]]),
    openEnded,
  };
}

async function bindTable(
  environment: Environment,
  syntax: Exclude<TableSyntax, { kind: "join" }>,
): Promise<NamedTable> {
  const { binding } = environment;
  switch (syntax.kind) {
    case "name":
      return tableByName(environment, syntax.at, syntax.path);
    case "file":
      return fileTable(binding, syntax.at, [syntax.path]);
    case "parameter": {
      const name = /^\d/.test(syntax.name) ? `$${syntax.name}` : syntax.name;
      return { table: await binding.context.table(passedFor(binding, syntax, "table").node), name };
    }
    case "function": {
      const { table, name } = await tableOfFunction(environment, syntax.call);
      return { table: syntax.withOrdinality ? withOrdinality(table) : table, name };
    }
    case "subquery":
      return { table: await environment.bindQuery(syntax.query, environment), name: UNNAMED };
    default:
      return {
        table: await bindPivotOrUnpivot(environment, await bindFrom(environment, syntax.source), syntax),
        name: UNNAMED,
      };
  }
}

// `range` and `generate_series` repeat one row as often as they have values, and compute each from its number.

/** Where the count is known, the rows can be made on all threads. */
function countedUpTo(binding: Binding, count: Expression, ordinal: Column): Relation {
  if (count.kind === "constant") {
    const rows = Math.max(Number(count.value), 0);
    return { kind: "number", input: { kind: "values", rows, columns: new Map() }, ordinal };
  }
  const builder = new RelationBuilder(binding, ONE_ROW);
  const column = builder.columnFor(count, "count");
  return { kind: "repeat", input: builder.finish(), count: column, ordinal };
}

async function bindRange(
  expressions: ExpressionBinder,
  syntax: Syntax & CallSyntax,
): Promise<Table & { readonly ordinal: Column }> {
  const { binding } = expressions.scope;
  const { at, name, inputs } = syntax;
  atPlace(binding, at, () =>
    checkArity({ names: [name], arity: [1, 3], doc: "" }, `${name}()`, inputs.length),
  );
  const given = await expressions.all(inputs);
  const { message } = binding.sql.error(at, `The step of ${name}() cannot be 0.`);
  const series = atPlace(binding, at, () =>
    seriesOf(`${name}()`, given, name !== "range", (step) => failure(message, INT64, step)),
  );
  const ordinal = newColumn(name, INT64);
  const repeated = countedUpTo(binding, series.count, ordinal);
  const value = series.valueAt(referenceTo(ordinal));
  const column = newColumn(name, value.type);
  const relation = filter(
    compute(repeated, new Map([[column, value]])),
    series.isWithin ? [series.isWithin(referenceTo(column))] : [],
  );
  return { relation, columns: new Map([[name, { column }]]), openEnded: [], ordinal };
}

// USING SAMPLE and TABLESAMPLE. Each row draws a fraction, and those with the least are kept.

const METHODS = ["bernoulli", "reservoir", "system"];

export async function sampled<Rows extends { readonly relation: Relation }>(
  environment: Environment,
  from: Rows,
  sample: SampleSyntax,
): Promise<Rows> {
  return { ...from, relation: await sampleOf(environment, asTable(from.relation), sample), isJoin: false };
}

async function sampleOf(environment: Environment, input: Relation, sample: SampleSyntax): Promise<Relation> {
  const { sql } = environment.binding;
  const expressions = binderOf(new Scope(environment, NO_NAMES));
  async function numberAt(syntax: Syntax, what: string, most: number): Promise<number> {
    const value = knownValue(await expressions.bind(syntax));
    if (typeof value === "number" && value >= 0 && value <= most) return value;
    throw sql.error(syntax.at, `${what} must be a number from 0 to ${most}.`);
  }
  const { at, isPercent } = sample;
  const method = sample.method?.text.toLowerCase();
  if (method !== undefined && !METHODS.includes(method))
    throw sql.error(
      sample.method?.at ?? at,
      `There is no method of sampling "${method}".${suggestName(method, METHODS)}`,
    );
  if (method === "bernoulli" && !isPercent)
    throw sql.error(at, "A Bernoulli sample takes a percentage, and not a number of rows.");
  const size = await numberAt(
    sample.size,
    "The size of this sample",
    isPercent ? 100 : Number.MAX_SAFE_INTEGER,
  );
  const seed = sample.seed && (await numberAt(sample.seed, "A seed", Number.MAX_SAFE_INTEGER));

  const { randomFraction } = family("numbers");
  const ordinal = newColumn("row", INT64);
  const rows: Relation = seed === undefined ? input : { kind: "number", input, ordinal };
  const fraction =
    seed === undefined ? randomFraction() : randomFraction(BigInt(Math.floor(seed)), [referenceTo(ordinal)]);
  const share = constantOf(FLOAT64, size / 100);
  if (isPercent && method !== "reservoir") return filter(rows, [bindCall("lt", [fraction, share])]);

  const key = newColumn("random()", FLOAT64);
  const keyed = compute(rows, new Map([[key, fraction]]));
  if (!isPercent) return limit(sort(keyed, [ascending(key)]), Math.floor(size));
  const [place, count] = [newColumn("place", INT64), newColumn("rows", INT64)];
  const counting = (
    result: Column,
    order: readonly OrderKey[],
    to: "current row" | "following",
  ): WindowCall => ({
    call: { result, function: "count" },
    partition: [],
    order,
    frame: { unit: "rows", from: { kind: "preceding" }, to: { kind: to } },
  });
  const calls = [counting(place, [ascending(key)], "current row"), counting(count, [], "following")];
  const wanted = bindCall("round", [bindCall("mul", [referenceTo(count), share])]);
  return filter({ kind: "window", input: keyed, calls }, [bindCall("le", [referenceTo(place), wanted])]);
}
