// `engine.sql` as a node of a query. The parser and the binder load only when it is first bound.

import type { SourceOpener } from "../../operators/scan/source.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import { type QueryNode, sourceNode } from "../logical/context.ts";
import { ALL_TEXT } from "../options/csv-read-options.ts";
import type { ReadOptions } from "../read/sources.ts";
import type { Catalog } from "./binder/binding.ts";
import type { Parameters } from "./parameters.ts";
import type { Statement } from "./parser/tree.ts";

type Tables = ReadonlyMap<string, QueryNode>;

/** How much of a statement is searched for the names of tables before it is parsed. */
const GLANCED_AT = 10_000;

let isSqlLoaded = false;

export async function loadSql(): Promise<typeof import("./front-end.ts")> {
  const frontEnd = await importLazily(() => import("./front-end.ts"));
  isSqlLoaded = true;
  return frontEnd;
}

function likelyTables(text: string, tables: Tables): QueryNode[] {
  const words = new Set(text.slice(0, GLANCED_AT).toLowerCase().match(/\w+/g));
  return [...tables].flatMap(([name, table]) => (words.has(name.toLowerCase()) ? table : []));
}

/**
 * A statement as a query. It is bound whenever it runs, since only then are its tables' columns known.
 *
 * @param registered gives the engine's tables. A query never changes, so a name keeps the table that it has now.
 * @param sourceAt gives what paths in the statement stand for
 */
export function sqlNode(
  text: string,
  parameters: Parameters,
  registered: () => Tables,
  sourceAt: (paths: readonly string[], options: ReadOptions) => SourceOpener,
): QueryNode {
  const atFirst = registered();
  const files = new Map<string, QueryNode>();
  const catalog: Catalog = {
    names: () => [...atFirst.keys(), ...registered().keys()],
    table: (name) =>
      [...atFirst, ...registered()].find(([known]) => known.toLowerCase() === name.toLowerCase())?.[1],
    file(paths, options) {
      const key = JSON.stringify([paths, options, ALL_TEXT in options]);
      const node = files.get(key) ?? sourceNode(sourceAt(paths, options));
      files.set(key, node);
      return node;
    },
  };
  let statement: Statement | undefined;
  return {
    label: "a SQL query",
    inputs: [],
    statement: [...parameters.values()].some(({ kind }) => kind === "table")
      ? undefined
      : { text, parameters, tables: atFirst },
    async namedTables() {
      const passed = [...parameters.values()].flatMap((given) => (given.kind === "table" ? given.node : []));
      const sql = registered().size > 0 ? await loadSql().catch(() => undefined) : undefined;
      const names = sql?.tableNamesIn(new sql.SqlText(text)) ?? [];
      return [...passed, ...[...names].flatMap((name) => catalog.table(name) ?? [])];
    },
    async bind(context) {
      // Workers take longer to start than the parser takes to load, so they do not wait for it.
      if (!isSqlLoaded) for (const table of likelyTables(text, atFirst)) context.expect(table);
      const { bindStatement, parseStatement, SqlText } = await loadSql();
      const sql = new SqlText(text);
      statement ??= await parseStatement(sql, context.pace);
      return bindStatement(statement, { sql, parameters, catalog, context });
    },
  };
}
