import { suggestName } from "../../../errors/nearest-name.ts";
import type { Column } from "../../../functions/expression.ts";
import { newColumn, referenceTo } from "../../../functions/expression.ts";
import { bindCall } from "../../../functions/registry.ts";
import { literalOf } from "../../../functions/types/constants.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import { compute } from "../../logical/relation.ts";
import type { OpenSource } from "../../logical/source-history.ts";
import type { Table } from "../../logical/table.ts";
import { outerColumnsOf } from "../../logical/walk.ts";
import type { CallSyntax, Name, Syntax, TableSyntax } from "../parser/tree.ts";
import { Expressions } from "./expressions.ts";
import { uniqueNames } from "./outputs.ts";
import { bindPivotOrUnpivot } from "./pivots.ts";
import { bindRange } from "./ranges.ts";
import { bindReader, fileTable, READERS } from "./readers.ts";
import { Scope } from "./scope.ts";
import { type Binding, type CommonTable, type Environment, passedFor } from "./statement.ts";
import { bindUnnestTable } from "./unnests.ts";

/** One thing that FROM names, and what it is called if it has no alias. */
export interface NamedTable {
  /** Some count their rows from 0 as they make them. */
  readonly table: Table & { readonly ordinal?: Column };
  readonly name: string;
}

export const UNNAMED = "unnamed_subquery";
export const RANGES = ["range", "generate_series"];

/** The names of a table's columns, of which a list such as that in `t(a, b)` replaces the first. */
export function aliasedNames(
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
    const table = await binding.bindQuery(syntax.query, environment);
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
  const expressions = new Expressions(new Scope(environment), { isOfRows: true });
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

export async function bindTable(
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
      return { table: await binding.bindQuery(syntax.query, environment), name: UNNAMED };
    default:
      return { table: await bindPivotOrUnpivot(environment, syntax), name: UNNAMED };
  }
}
