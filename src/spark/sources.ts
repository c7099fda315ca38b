import type { DataType, Member } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { mapSchema } from "../../formats/arrow/arrow-types.ts";
import { FILE_START_BYTES } from "../../formats/arrow/file-layout.ts";
import { newColumn, referenceTo } from "../../functions/expression.ts";
import { INT64 } from "../../functions/types/exact-types.ts";
import type { Source, SourceColumn, SourceOpener } from "../../operators/scan/source.ts";
import { labelOf, readableFields } from "../../operators/scan/source.ts";
import type { EngineCore } from "../execution/engine-core.ts";
import type { QueryNode } from "../logical/query-node.ts";
import { sourceNode } from "../logical/query-node.ts";
import { readableColumnsOf } from "../logical/table.ts";
import type { Location, ReadOptions } from "../read/sources.ts";
import { write } from "../write/destinations.ts";
import type { SparkRelation } from "./client/protocol.ts";
import type { Session } from "./client/session.ts";
import { schemaOf } from "./result.ts";
import { carrierOf, cast, quoteName, recast } from "./types.ts";
/** Some columns of a source, as Spark reads them. Each string is Spark SQL on `relation`. */
export interface SparkTable {
  readonly relation: SparkRelation;
  /** Each in its carrier. */
  readonly values: readonly string[];
  /** Rising by these, the rows are in the order in which `Engine` would read them. */
  readonly order: readonly string[];
  /** Spark reads them in that order, too. */
  readonly isInOrder: boolean;
}

/** Its scans only give estimates. */
export interface SparkSource extends Source {
  table(names: readonly string[], isOrderSeen: boolean): SparkTable;
}

export function project(input: SparkRelation, expressions: readonly string[]): SparkRelation {
  return {
    project: { input, expressions: expressions.map((expression) => ({ expressionString: { expression } })) },
  };
}

function estimating(
  label: string,
  columns: readonly SourceColumn[],
  estimatedBytes?: number,
): Source["scan"] {
  return async (request) => ({
    name: "Scan",
    detail: label,
    schema: readableFields(columns, request.columns),
    inputs: [],
    estimatedBytes,
    minimumBytes: () => 0,
    produce: () => Promise.reject(new SpillwayError("INTERNAL", `${label} is read by Spark.`)),
  });
}

export function clusterFiles(
  session: Session,
  locations: Location | readonly Location[],
  _options: ReadOptions,
): SourceOpener {
  const paths = [locations].flat().map(String);
  const label = labelOf(paths);
  const relation: SparkRelation = { read: { dataSource: { format: "parquet", paths } } };
  return {
    label,
    isFiles: true,
    async open({ signal }): Promise<SparkSource> {
      const empty = { limit: { input: relation, limit: 0 } };
      let columns: SourceColumn[] = [];
      for await (const { data } of session.execute({ root: empty }, signal))
        columns = mapSchema(schemaOf(data).schema, false);
      const types = new Map(
        columns.flatMap((column) => ("type" in column ? [[column.name, column.type]] : [])),
      );
      return {
        columns,
        scan: estimating(label, columns),
        table: (names, isOrderSeen) => ({
          relation,
          values: names.map((name) => cast(quoteName(name), types.get(name) as DataType)),
          order: isOrderSeen ? ["_metadata.file_path", "_metadata.row_index"] : [],
          isInOrder: paths.length === 1 && paths[0].endsWith(".parquet"),
        }),
      };
    },
  };
}

/** The caller's data goes to Spark inside the plan, as Arrow. It is read here, so its types are those that `Engine` infers. */
export function localData(local: EngineCore, data: unknown, options: ReadOptions): SourceOpener {
  const opener = local.dataSource(data, options);
  const input = sourceNode(opener);
  async function read(signal: AbortSignal): Promise<SparkSource> {
    let columns: Member[] = [];
    const carried: QueryNode = {
      label: opener.label,
      inputs: [input],
      bind(context, [table]) {
        columns = readableColumnsOf(table);
        const added = context.addedColumns();
        const place = newColumn("place", INT64);
        const sent = [
          ...readableColumnsOf(table).map((column) =>
            added.columnFor(recast(referenceTo(column), carrierOf(column.type))),
          ),
          place,
        ];
        const relation = { kind: "number", input: added.addTo(table.relation), ordinal: place } as const;
        return {
          ...table,
          relation,
          columns: new Map(sent.map((column, index) => [`d${index}`, { column }])),
        };
      },
    };
    const chunks: Uint8Array[] = [];
    await write(local, carried, new WritableStream({ write: (chunk) => void chunks.push(chunk) }), {
      format: "arrow",
      signal,
    });
    const bytes = Buffer.concat(chunks).subarray(FILE_START_BYTES);
    return {
      columns,
      scan: estimating(opener.label, columns, bytes.length),
      table: (names) => ({
        relation: { localRelation: { data: bytes } },
        values: names.map((name) => `d${columns.findIndex((column) => column.name === name)}`),
        order: [`d${columns.length}`],
        isInOrder: true,
      }),
    };
  }
  return {
    label: opener.label,
    async open({ signal }, memo) {
      memo.learned ??= await read(signal);
      return memo.learned as SparkSource;
    },
  };
}
