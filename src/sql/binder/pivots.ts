// PIVOT and UNPIVOT, in either spelling. As in DuckDB, the columns that one does not name are those that it keeps.

import type { DataType } from "../../../columns/types.ts";
import { castTo, tryCastTo } from "../../../functions/casts/cast.ts";
import {
  type Column,
  columnsIn,
  type Expression,
  referenceTo,
  type Value,
} from "../../../functions/expression.ts";
import { foldConstants } from "../../../functions/fold.ts";
import { bindCall } from "../../../functions/registry.ts";
import { orderOfValues } from "../../../functions/scalar/comparisons.ts";
import { constantOf, literalOf } from "../../../functions/types/constants.ts";
import { INT64, STRING } from "../../../functions/types/exact-types.ts";
import {
  type Axis,
  distinctValues,
  type Label,
  nameOfValue,
  type Pivot,
  pivot,
  type UnpivotEntry,
  unpivot,
} from "../../logical/pivot.ts";
import { type AggregateCall, filter, type Relation } from "../../logical/relation.ts";
import { type NamedColumn, readableColumnsOf, type Table, valuesOf } from "../../logical/table.ts";
import { isRow, membersOf } from "../parser/parser.ts";
import type { Aliased, PivotOn, PivotSyntax, QuerySyntax, Syntax } from "../parser/tree.ts";
import { atPlace } from "./binding.ts";
import { binderOf } from "./expressions.ts";
import { aliasFor, bindOutputs, columnsSelectedBy, readable, uniqueNames } from "./outputs.ts";
import { RelationBuilder } from "./relation-builder.ts";
import {
  type Aggregates,
  type Environment,
  type Names,
  type OutputColumn,
  Scope,
  type Visible,
} from "./scope.ts";

export async function bindPivotOrUnpivot(
  environment: Environment,
  from: Names & { readonly relation: Relation },
  syntax: PivotSyntax,
): Promise<Table> {
  const scope = new NotingScope(environment, from);
  const rows = new RelationBuilder(environment.binding, from.relation);
  return syntax.kind === "pivot" ? bindPivot(scope, rows, syntax) : bindUnpivot(scope, rows, syntax);
}

class NotingScope extends Scope {
  /** Each column, whenever it is named. */
  readonly named: Visible[] = [];

  override valuesOf(visible: Visible, at: number): Expression {
    this.named.push(visible);
    return super.valuesOf(visible, at);
  }

  get unnamed(): Visible[] {
    const named = new Set(this.named);
    return this.columnsOf(undefined).filter((visible) => !named.has(visible));
  }
}

/** A name that one before it has in any case gets a number, as in DuckDB. The first `kept` may differ in case alone. */
function byUniqueNames(
  columns: readonly (NamedColumn & { readonly name: string })[],
  kept: number,
): Table["columns"] {
  const lowered = columns.map(({ name }) => name.toLowerCase());
  const numbered = uniqueNames(lowered).map(
    (unique, place) => columns[place].name + (place < kept ? "" : unique.slice(lowered[place].length)),
  );
  return new Map(
    uniqueNames(numbered).map((name, place) => [
      name,
      { column: columns[place].column, unreadable: columns[place].unreadable },
    ]),
  );
}

/** The text of a value in a pivot's IN. A bare name stands for itself. */
async function textsOf(environment: Environment, syntax: Syntax): Promise<Value[]> {
  if (syntax.kind === "name" && syntax.path.length === 1) return [Buffer.from(syntax.path[0].text)];
  const values = await binderOf(new Scope(environment), { isOfRows: true }).all([syntax], true);
  return values.map((value) => {
    const text = foldConstants(castTo(value, STRING));
    if (text.kind === "constant") return text.value;
    throw environment.binding.sql.error(syntax.start, "A value in a pivot's IN must be a constant.");
  });
}

async function listedLabels(
  environment: Environment,
  width: number,
  items: readonly Aliased[],
): Promise<Label[]> {
  const labels: Label[] = [];
  for (const { expression, alias } of items) {
    const texts: Value[][] = [];
    for (const member of membersOf(expression)) texts.push(await textsOf(environment, member));
    // An array that was passed is a label for each of its values.
    for (const values of texts.length === 1 ? texts[0].map((text) => [text]) : [texts.flat()]) {
      if (values.length !== width)
        throw environment.binding.sql.error(
          expression.start,
          `This must have as many values as the pivot is on: ${width}, not ${values.length}.`,
        );
      labels.push({ name: alias?.text ?? values.map(nameOfValue).join("_"), values });
    }
    await environment.binding.context.pace.giveTurnIfOwed();
  }
  return labels;
}

async function labelsOfSubquery(
  environment: Environment,
  width: number,
  query: QuerySyntax,
): Promise<Label[]> {
  const { binding } = environment;
  const { context, sql } = binding;
  const table = await environment.bindQuery(query, environment);
  const columns = readableColumnsOf(table);
  context.reliance.wantAllColumns(table.openEnded);
  if (columns.length !== width)
    throw sql.error(
      query.at,
      `This must have as many columns as the pivot is on: ${width}, not ${columns.length}.`,
    );
  return atPlace(binding, query.at, () => distinctValues(context, table.relation, columns, true))
    .filter(({ texts }) => width > 1 || texts[0] !== null)
    .map(({ texts }) => ({ name: texts.map(nameOfValue).join("_"), values: texts }));
}

/** A number as a column of floats or decimals spells it, so that 1 finds the rows that have 1.0. */
function spelledAs(type: DataType, text: Value): Value {
  if (type.kind !== "float" && type.kind !== "decimal") return text;
  const own = foldConstants(castTo(tryCastTo(constantOf(STRING, text), type), STRING));
  if (own.kind !== "constant" || !(own.value instanceof Uint8Array && text instanceof Uint8Array))
    return text;
  const [before, after] = [text, own.value].map((bytes) => Number(Buffer.from(bytes).toString()));
  return before === after ? own.value : text;
}

/** As in DuckDB, values that are found are in the order of their text, and those that are given match by it. */
async function bindAxis(
  environment: Environment,
  input: Relation,
  columns: readonly Column[],
  { expressions, values: given }: PivotOn,
): Promise<Axis> {
  const { binding } = environment;
  const subjects = columns.map(referenceTo);
  if (given) {
    const labels = await ("body" in given
      ? labelsOfSubquery(environment, columns.length, given)
      : listedLabels(environment, columns.length, given));
    return {
      subjects: subjects.map((subject) => castTo(subject, STRING)),
      labels: labels.map(({ name, values }) => ({
        name,
        values: values?.map((text, place) => spelledAs(columns[place].type, text)),
      })),
    };
  }
  const found = atPlace(binding, expressions[0].start, () => distinctValues(binding.context, input, columns));
  const isOne = columns.length === 1;
  const labels = found
    .filter(({ values }) => !isOne || values[0] !== null)
    .map(({ values, texts }) => {
      const name = isOne ? nameOfValue(texts[0]) : `(${texts.map(nameOfValue).join(", ")})`;
      return { name, values, text: isOne ? texts[0] : Buffer.from(name) };
    })
    .sort((a, b) => orderOfValues(a.text, b.text));
  return { subjects, labels, covers: isOne ? bindCall("isNotNull", subjects) : literalOf(true) };
}

/** USING: the calls, and what is made of their results. Without it, a pivot counts. */
async function bindUsing(
  scope: Scope,
  rows: RelationBuilder,
  { on, using }: PivotSyntax & { kind: "pivot" },
): Promise<Pick<Pivot, "calls" | "outputs">> {
  if (using.length === 0) {
    const call: AggregateCall = {
      result: scope.binding.context.column("count", INT64, []),
      function: "count",
    };
    return {
      calls: [call],
      outputs: on.length > 0 ? [{ suffix: undefined, value: referenceTo(call.result) }] : [],
    };
  }
  const aggregates: Aggregates = { rows, calls: new Map(), bySignature: new Map() };
  scope.aggregates = aggregates;
  const outputs = [];
  for (const item of using) {
    const bound = await bindOutputs(binderOf(scope), [item]);
    for (const { name, value } of bound) {
      const read = columnsIn(value);
      if (
        read.length === 0 ||
        !read.every((column) => "function" in (aggregates.calls.get(column)?.call ?? {}))
      )
        throw scope.binding.sql.error(
          item.expression.start,
          "A pivot needs an aggregate here, such as sum(x), and can read columns only inside one.",
        );
      const isNamed = item.alias !== undefined || on.length === 0 || using.length > 1 || bound.length > 1;
      const suffix = item.alias ? name : name.replace(/^\w+\(/, (called) => called.toLowerCase());
      outputs.push({ suffix: isNamed ? suffix : undefined, value });
    }
  }
  scope.aggregates = undefined;
  return {
    calls: [...aggregates.calls.values()].flatMap(({ call }) => ("function" in call ? call : [])),
    outputs,
  };
}

async function bindPivot(
  scope: NotingScope,
  rows: RelationBuilder,
  syntax: PivotSyntax & { kind: "pivot" },
): Promise<Table> {
  const { environment, binding } = scope;
  const expressions = binderOf(scope, { isOfRows: true });
  const varying = (value: Expression, { start }: Syntax): Expression => {
    if (value.kind !== "constant") return value;
    throw binding.sql.error(
      start,
      "A pivot needs a column here, not a constant. A column's name goes in double quotes, or in none.",
    );
  };
  const subjects: Column[][] = syntax.on.map(() => []);
  for (const [axis, on] of syntax.on.entries())
    for (const part of on.expressions)
      subjects[axis].push(rows.columnFor(varying(await expressions.bind(part), part)));
  const groups: OutputColumn[] = [];
  for (const expression of syntax.groups ?? [])
    for (const output of await bindOutputs(expressions, [{ expression }]))
      groups.push({ ...output, value: varying(output.value, expression) });
  const using = await bindUsing(scope, rows, syntax);

  const keepsOthers = syntax.groups === undefined && syntax.on.length > 0;
  const openEnded = keepsOthers ? scope.openEnded : [];
  binding.context.reliance.wantAllColumns(openEnded);
  if (keepsOthers)
    for (const visible of scope.unnamed)
      groups.push({ name: visible.name, value: valuesOf(visible.name, visible) });
  const keys = groups.map(readable).map(({ name, value }) => ({ name, column: rows.columnFor(value, name) }));
  const input = rows.finish();
  const axes: Axis[] = [];
  for (const [axis, on] of syntax.on.entries())
    axes.push(await bindAxis(environment, input, subjects[axis], on));
  const { relation, columns } = atPlace(binding, syntax.at, () =>
    pivot(binding.context, { input, keys: keys.map(({ column }) => column), axes, ...using }),
  );
  return { relation, columns: byUniqueNames([...keys, ...columns], keys.length), openEnded };
}

/** Text names a column here. */
function asColumn(syntax: Syntax): Syntax {
  if (syntax.kind !== "literal" || typeof syntax.value !== "string") return syntax;
  const { at, start, end, value: text } = syntax;
  return { kind: "name", path: [{ text, at, isQuoted: false }], at, start, end };
}

/** One item of an UNPIVOT's list, which is an entry for each column of a `*` or a `COLUMNS`. */
async function entriesOf(
  scope: NotingScope,
  width: number,
  { expression, alias }: Aliased,
): Promise<UnpivotEntry[]> {
  const { sql } = scope.binding;
  const expressions = binderOf(scope, { isOfRows: true });
  const members = membersOf(expression).map(asColumn);
  const isRowValue = isRow(expression) && width === 1 && members.some(({ kind }) => kind !== "name");
  const parts = isRowValue ? [expression] : members;
  if (parts.length !== width)
    throw sql.error(
      expression.start,
      `This must have as many columns as UNPIVOT has for values: ${width}, not ${parts.length}.`,
    );

  const before = scope.named.length;
  const [first] = parts;
  const selector =
    first.kind === "star" ? first : first.kind === "columns" && !first.spreads && first.selector;
  const expanded =
    width > 1 ? [] : await (selector ? columnsSelectedBy(expressions, selector) : expressions.expand(first));
  const entries: UnpivotEntry[] = [];
  for (const { name, value } of expanded) {
    if (name === undefined) continue;
    const visible = scope.column(undefined, { text: name, at: first.at });
    if (visible === undefined)
      throw sql.unsupported(first.at, "In UNPIVOT, a star of anything but the table's own columns");
    scope.named.push(visible);
    entries.push({
      name: alias ? await aliasFor(expressions, first, alias.text, name) : name,
      values: [value],
    });
  }
  if (entries.length > 0) return entries;

  const values = expanded.map(({ value }) => value);
  if (width > 1) for (const part of parts) values.push(await expressions.bind(part));
  const names = scope.named.slice(before).map(({ name }) => name);
  if (names.length === 0) throw sql.error(expression.start, "UNPIVOT needs a column of its table here.");
  return [{ name: alias?.text ?? (width > 1 ? names : [...new Set(names)]).join("_"), values }];
}

async function bindUnpivot(
  scope: NotingScope,
  rows: RelationBuilder,
  syntax: PivotSyntax & { kind: "unpivot" },
): Promise<Table> {
  const { binding } = scope;
  const into = {
    name: syntax.name?.text ?? "name",
    values: syntax.values.length > 0 ? syntax.values.map(({ text }) => text) : ["value"],
  };
  const entries: UnpivotEntry[] = [];
  for (const item of syntax.on)
    for (const entry of await entriesOf(scope, into.values.length, item)) entries.push(entry);
  const step = atPlace(binding, syntax.at, () => unpivot(binding.context, rows, "UNPIVOT", entries, into));
  const values = [...step.values.keys()];
  const tests = syntax.includesNulls
    ? []
    : values.map((column) => bindCall("isNotNull", [referenceTo(column)]));
  const kept = scope.unnamed;
  const added = [step.name, ...values].map((column) => ({ name: column.name, column }));
  return {
    relation: filter({ ...step, input: rows.finish() }, tests),
    columns: byUniqueNames([...kept, ...added], kept.length),
    openEnded: scope.openEnded,
  };
}
