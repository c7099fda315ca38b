import { partitionSink } from "../../operators/output/partition/partition-sink.ts";
import type { EngineCore } from "../execution/engine-core.ts";
import { QueryRun } from "../execution/query-run.ts";
import { runInto } from "../execution/results.ts";
import type { QueryStats } from "../execution/stats.ts";
import { checkResultColumns } from "../options/check.ts";
import type { PartitionOptions } from "../options/partition-options.ts";
import type { RunOptions } from "../options/run-options.ts";
import { columnNode, type QueryNode } from "../logical/query-node.ts";
import type { LoadWriter } from "./output-formats.ts";

interface PartitionTarget {
  readonly path: string;
  /** Of each partition's file. */
  readonly extension: string;
  readonly load: LoadWriter;
}

export function writePartitions(
  core: EngineCore,
  node: QueryNode,
  { path, extension, load }: PartitionTarget,
  options: PartitionOptions & RunOptions,
): Promise<QueryStats> {
  const names = [options.partitionBy ?? []].flat();
  checkResultColumns("partitionBy", names);
  const sorted: QueryNode = {
    kind: "sort",
    verb: "partitionBy",
    input: node,
    keys: names.map((name) => ({ expression: columnNode(name), descending: false, nullsFirst: false })),
  };
  return runInto(new QueryRun(core, sorted, options), {
    isStream: false,
    async sinkFor(schema) {
      const keys = names.map((name) => schema.findIndex((field) => field.name === name));
      return partitionSink({ path, extension, schema, keys }, await load(schema));
    },
  });
}
