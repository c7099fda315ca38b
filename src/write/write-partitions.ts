// `partitionBy`. The result is sorted by its keys, so that its partitions are written one after another.

import type { Schema } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { recordKeys } from "../../formats/hive/folder-names.ts";
import type { Store } from "../../io/store.ts";
import { type NamedExpression, unboundCast, unboundColumn, unboundMethod } from "../builder/unbound.ts";
import { sortNode, withColumnsNode } from "../builder/verbs.ts";
import type { EngineCore } from "../execution/engine-core.ts";
import { QueryRun } from "../execution/query-run.ts";
import { runInto } from "../execution/results.ts";
import type { QueryStats } from "../execution/stats.ts";
import type { QueryNode } from "../logical/context.ts";
import { checkResultColumns } from "../options/check.ts";
import type { RunOptions } from "../options/run-options.ts";
import type { PartitionOptions } from "../options/write-options.ts";
import { formatByExtension } from "../read/input-formats.ts";
import { type LoadWriter, loadWriters, OUTPUT_FORMATS } from "./output-formats.ts";

interface PartitionTarget {
  readonly store: Store;
  readonly path: string;
  /** Of each partition's file. */
  readonly extension: string;
  readonly load: LoadWriter;
}

/** A column beside a float key. A sort takes -0 for 0, but a folder's name is all that is kept of either. */
function signName(key: string): string {
  return `\0sign of ${key}`;
}

function signOf(name: string): NamedExpression {
  const text = unboundCast(unboundColumn(name), { kind: "string" });
  return { name: signName(name), expression: unboundMethod("startsWith", [text, "-"]) };
}

function orderOf(names: readonly string[], columns: readonly { readonly name: string }[]): string[] {
  const hasSign = (key: string): boolean => columns.some(({ name }) => name === signName(key));
  return names.flatMap((key) => (hasSign(key) ? [key, signName(key)] : key));
}

function sortedByKeys(node: QueryNode, names: readonly string[]): QueryNode {
  return {
    label: "sort",
    inputs: [node],
    async bind(context, [table]) {
      const signs = names.filter((name) => table.columns.get(name)?.column.type.kind === "float").map(signOf);
      const keys = orderOf(names, signs).map((name) => ({
        expression: unboundColumn(name),
        descending: false,
        nullsFirst: false,
      }));
      const signed = await withColumnsNode(node, signs).bind(context, [table]);
      return sortNode(node, keys, "partitionBy").bind(context, [signed]);
    },
  };
}

/** Throws for keys that could not be read back from the folders' names. */
export function checkKeys(names: readonly string[], columns: Schema): void {
  const refuse = (problem: string): SpillwayError =>
    new SpillwayError("INVALID_QUERY", `partitionBy ${problem}.`);
  if (names.length === columns.length)
    throw refuse("names every column, which leaves none for the files. Add a column, or partition by fewer");
  for (const key of names) {
    if (key === "") throw refuse("names a column with an empty name. Rename it");
    const twin = columns.find(({ name }) => name !== key && name.toLowerCase() === key.toLowerCase());
    if (twin)
      throw refuse(`names "${key}", which a reader would take for the column "${twin.name}". Rename one`);
  }
}

/** A `.txt` file among partitions is more likely somebody's notes. */
export function formatOfPart(name: string): string | undefined {
  return /\.txt$/i.test(name) ? undefined : formatByExtension(name);
}

export function writePartitions(
  core: EngineCore,
  node: QueryNode,
  { store, path, extension, load }: PartitionTarget,
  options: PartitionOptions & RunOptions,
): Promise<QueryStats> {
  const { partitionBy = [], existing = "error" } = options;
  const names = [partitionBy].flat();
  checkResultColumns("partitionBy", names);
  return runInto(new QueryRun(core, sortedByKeys(node, names), options), {
    isStream: false,
    async sinkFor(schema) {
      const placeOf = (wanted: string): number => schema.findIndex(({ name }) => name === wanted);
      const order = orderOf(names, schema).map(placeOf);
      const keys = names.map(placeOf);
      const values = [...schema.keys()].filter((place) => !order.includes(place));
      const columns = schema.filter((_, place) => keys.includes(place) || !order.includes(place));
      checkKeys(names, columns);
      const recorded = keys.map((place) => ({ ...schema[place], place: columns.indexOf(schema[place]) }));
      const { partitionSink, keyValue } = await loadWriters();
      return partitionSink(
        store,
        { path, keys: recorded, extension, existing, formatOf: formatOfPart, keyValue },
        { schema, order, keys, values },
        {
          part: await load(
            values.map((place) => schema[place]),
            recordKeys(recorded),
          ),
          noRows: () => OUTPUT_FORMATS.arrow.configure()(columns, undefined),
        },
      );
    },
  });
}
