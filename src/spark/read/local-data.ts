// The caller's data goes to Spark inside the plan, as Arrow. It is read here, so its types are those that `Engine` infers.

import type { Member } from "../../../columns/types.ts";
import { formatBytes } from "../../../errors/messages.ts";
import { FlatTable } from "../../../formats/arrow/decode-message.ts";
import type { MessageFrame } from "../../../formats/arrow/message.ts";
import { endOfStream, FILE_START_BYTES, readFrame, viewOf } from "../../../formats/arrow/message.ts";
import { newColumn, referenceTo } from "../../../functions/expression.ts";
import { INT64 } from "../../../functions/types/exact-types.ts";
import { MiB } from "../../../memory/sizes.ts";
import type { SourceColumn, SourceMemo, SourceOpener } from "../../../operators/scan/source.ts";
import { readableFields } from "../../../operators/scan/source.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { EngineCore } from "../../execution/engine-core.ts";
import { QueryRun } from "../../execution/query-run.ts";
import { inspectPlan } from "../../execution/results.ts";
import type { QueryNode } from "../../logical/context.ts";
import { sourceNode } from "../../logical/context.ts";
import type { NamedColumn } from "../../logical/table.ts";
import type { ReadOptions } from "../../read/sources.ts";
import { write } from "../../write/destinations.ts";
import type { SparkRelation } from "../client/protocol.ts";
import type { SparkSource } from "../sources.ts";
import { estimate, unionOf } from "../sources.ts";
import { cannotMatch, carrierOf, recast, sparkTypeName } from "../types.ts";

/** Of the columns that a query uses. Spark's driver holds them several times over. */
const MOST_BYTES = 32 * MiB;
/** The number of that field in Message.fbs. */
const BODY_LENGTH = 3;
const GUESSED = { rows: 1000, valueBytes: 16 };

/** These columns in their carriers, as `d` and their places among all, and then each row's number. */
function carried(input: QueryNode, wanted: ReadonlyMap<string, string>): QueryNode {
  return {
    label: input.label,
    inputs: [input],
    bind(context, [table]) {
      const added = context.addedColumns();
      const columns = new Map<string, NamedColumn>();
      for (const [name, alias] of wanted) {
        const { column } = table.columns.get(name) as NamedColumn;
        columns.set(alias, { column: added.columnFor(recast(referenceTo(column), carrierOf(column.type))) });
      }
      const ordinal = newColumn("place", INT64);
      const relation = { kind: "number", input: added.addTo(table.relation), ordinal } as const;
      return { relation, columns: columns.set("place", { column: ordinal }), openEnded: [] };
    },
  };
}

/** A stream for each batch, since Spark 4.0 reads only the first of one. */
function streamsOf(file: Buffer): Buffer[] {
  const messages: Buffer[] = [];
  const view = viewOf(file);
  for (let at = FILE_START_BYTES; ; ) {
    const { prefixBytes, headBytes, endsStream } = readFrame(view, at, file.length - at) as MessageFrame;
    if (endsStream) break;
    const end = at + headBytes + new FlatTable(view, at + prefixBytes, at + headBytes).int64(BODY_LENGTH);
    messages.push(file.subarray(at, end));
    at = end;
  }
  return messages.slice(1).map((batch) => Buffer.concat([messages[0], batch, endOfStream()]));
}

async function encode(local: EngineCore, node: QueryNode, signal: AbortSignal): Promise<Buffer[]> {
  const chunks: Uint8Array[] = [];
  const tooLarge = new AbortController();
  let bytes = 0;
  function take(chunk: Uint8Array): void {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > MOST_BYTES) tooLarge.abort();
  }
  try {
    await write(local, node, new WritableStream({ write: take }), {
      format: "arrow",
      signal: AbortSignal.any([signal, tooLarge.signal]),
    });
  } catch (error) {
    if (bytes <= MOST_BYTES) throw error;
  }
  if (bytes <= MOST_BYTES) return streamsOf(Buffer.concat(chunks));
  throw cannotMatch(
    `more than ${formatBytes(MOST_BYTES)} given to engine.from`,
    "Write it to a file that the cluster can read",
  );
}

export function localData(local: EngineCore, data: unknown, options: ReadOptions): SourceOpener {
  const opener = local.dataSource(data, options);
  const { label, oneShot } = opener;
  const input = sourceNode(opener);

  /** As `schema()`, it uses nothing up. */
  async function inspect(signal: AbortSignal): Promise<readonly SourceColumn[]> {
    let columns: readonly SourceColumn[] = [];
    const node: QueryNode = {
      label,
      inputs: [input],
      bind({ sources }, [table]) {
        columns = sources[0].opened.columns;
        return { ...table, columns: new Map([...table.columns].filter(([, { unreadable }]) => !unreadable)) };
      },
    };
    await inspectPlan(new QueryRun(local, node, { signal }), "schema", async () => {});
    return columns;
  }

  async function open(scope: TaskScope, memo: SourceMemo): Promise<SparkSource> {
    memo.learned ??= await inspect(scope.signal);
    const columns = memo.learned as readonly SourceColumn[];
    const estimatedRows = Array.isArray(data) ? data.length : GUESSED.rows;
    let isUsed = false;
    const wanted = new Map<string, string>();
    const fields = new Set(["place BIGINT"]);
    const sent: { input: SparkRelation; alias: string } = { input: { localRelation: {} }, alias: "sent" };
    return {
      columns,
      scan: async (request) =>
        estimate({
          detail: label,
          schema: readableFields(columns, request.columns),
          estimatedRows,
          estimatedBytes: estimatedRows * request.columns.length * GUESSED.valueBytes,
        }),
      table(names) {
        isUsed = true;
        const values = names.map((name) => {
          const index = columns.findIndex((column) => column.name === name);
          const { type } = columns[index] as Member;
          if (type.kind === "null") return "NULL";
          fields.add(`d${index} ${sparkTypeName(type)}`);
          wanted.set(name, `d${index}`);
          return `d${index}`;
        });
        sent.input = { localRelation: { schema: [...fields].join(", ") } };
        return { relation: { subqueryAlias: sent }, values, order: ["place"], isInOrder: true };
      },
      async fill(signal) {
        // The optimizer may have dropped its scan.
        if (!isUsed) return;
        const streams = await encode(local, carried(input, wanted), signal);
        if (streams.length > 0)
          sent.input = unionOf(streams.map((stream) => ({ localRelation: { data: stream } })));
      },
    };
  }
  return { label, oneShot, open };
}
