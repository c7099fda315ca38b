import { basename } from "node:path";
import type { Alias, Node, RangeFunction, RangeVar } from "libpg-query";
import { suggestName } from "../../../errors/nearest-name.ts";
import { dataSource } from "../../io/sources.ts";
import type { PlanNode } from "../../plan/nodes.ts";
import type { Context } from "../context.ts";
import { parameterAt } from "../parameters.ts";
import { spellingOf } from "../syntax/sql-text.ts";
import { expectOnly, itemsOf, namesIn, placeOf, unsupportedNode } from "../syntax/tree.ts";
import { knownValue } from "../terms/constants.ts";
import type { Table } from "../terms/term.ts";

/** One thing that FROM names. */
export interface NamedTable {
  readonly node: PlanNode;
  /** What it is called if it has no alias. */
  readonly name: string;
  readonly alias?: Alias | undefined;
}

/** What a SELECT without FROM reads. */
export const ONE_ROW: PlanNode = {
  kind: "read",
  source: { ...dataSource([{ row: true }], { schema: { row: "bool" } }), label: "one row" },
};

const READERS = new Map<string, "parquet" | "csv" | "ndjson">([
  ["read_parquet", "parquet"],
  ["parquet_scan", "parquet"],
  ["read_csv", "csv"],
  ["read_csv_auto", "csv"],
  ["read_json", "ndjson"],
  ["read_json_auto", "ndjson"],
  ["read_ndjson", "ndjson"],
  ["read_ndjson_auto", "ndjson"],
]);

function fileTable(node: PlanNode, path: string): NamedTable {
  return { node, name: basename(path).split(".")[0] };
}

async function tableByName(context: Context, range: RangeVar): Promise<NamedTable> {
  const { sql, catalog, named } = context;
  const place = range.location ?? 0;
  if (range.schemaname) throw sql.unsupported(place, "A table in a schema", "A path goes in single quotes.");
  expectOnly(sql, range, ["relname", "alias", "inh", "relpersistence"]);
  const token = sql.tokenAt(place);
  if (token.kind === "parameter" || token.word === "$") {
    const name = token.word === "$" ? sql.tokenAt(token.end).text : token.text;
    return { node: parameterAt(context, place, "table").node, name };
  }
  const name = spellingOf(token);
  const common = named.get(name.toLowerCase());
  if (common) return { node: common.node, name };
  const registered = catalog.table(name);
  if (registered) return { node: registered, name };
  if (token.kind === "string" || /[./]/.test(name)) return fileTable(catalog.file(name), name);
  const known = [...named.keys(), ...catalog.names()];
  throw sql.error(
    place,
    `There is no table "${name}".${suggestName(name, known)} Register it, or put a path in single quotes.`,
  );
}

function tableOfReader(context: Context, range: RangeFunction): NamedTable {
  const { sql, catalog } = context;
  expectOnly(sql, range, ["functions", "alias"]);
  const [called] = itemsOf(range.functions?.[0]);
  if (!("FuncCall" in called)) throw unsupportedNode(sql, called);
  expectOnly(sql, called.FuncCall, ["funcname", "funcformat", "args"]);
  const { funcname, args = [], location: place = 0 } = called.FuncCall;
  const name = namesIn(funcname).join(".");
  const format = READERS.get(name);
  if (format === undefined) throw sql.unsupported(place, `The table function ${name}()`);
  if (args.length > 1)
    throw sql.unsupported(
      placeOf(args[1]),
      `An option of ${name}()`,
      "Register engine.read(path, options) as a table.",
    );
  const path = args.length === 1 && knownValue(context, args[0], "The path");
  if (typeof path !== "string") throw sql.error(place, `${name}() needs a path.`);
  return fileTable(catalog.file(path, format), path);
}

export async function tableOf(context: Context, node: Node): Promise<NamedTable> {
  if ("RangeVar" in node)
    return { ...(await tableByName(context, node.RangeVar)), alias: node.RangeVar.alias };
  if ("RangeFunction" in node)
    return { ...tableOfReader(context, node.RangeFunction), alias: node.RangeFunction.alias };
  const { subquery, alias } = "RangeSubselect" in node ? node.RangeSubselect : {};
  if (!("RangeSubselect" in node && subquery && "SelectStmt" in subquery))
    throw unsupportedNode(context.sql, node);
  expectOnly(context.sql, node.RangeSubselect, ["subquery", "alias"]);
  return { node: (await context.compile(subquery.SelectStmt, context)).node, name: "subquery", alias };
}

/** The names of a table's columns, of which a list such as that in `t(a, b)` replaces the first. */
export async function aliasedNames(
  { sql, inspector }: Context,
  place: number,
  { node, names }: Table,
  aliases: readonly Node[] | undefined,
): Promise<string[]> {
  const given = namesIn(aliases);
  if (given.length > names.length) {
    await inspector.confirmColumns([node]);
    throw sql.error(place, `This names ${given.length} columns, but has only ${names.length}.`);
  }
  return names.map((name, index) => (index < given.length ? sql.spelling(given[index], place) : name));
}

export function renamed({ node, names: old }: Table, names: readonly string[]): Table {
  const renames = old.flatMap((name, index) =>
    name === names[index] ? [] : [[name, names[index]] as const],
  );
  return {
    names,
    node: renames.length > 0 ? { kind: "rename", input: node, names: new Map(renames) } : node,
  };
}
