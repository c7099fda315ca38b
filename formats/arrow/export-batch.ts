import { arrowBuffersOf, type ExportedArray } from "../../columns/arrow-layout.ts";
import { nodesOf } from "../../columns/type-tree.ts";
import type { Schema } from "../../columns/types.ts";
import { batchHeadBytes, writeBatchHead } from "./encode-batch.ts";
import { IPC_ALIGNMENT, padded, viewOf } from "./framing.ts";
import type { Span } from "./message.ts";

const ZEROS = new Uint8Array(IPC_ALIGNMENT);

/** A record batch's message. The body is the arrays' own buffers and their padding, in order. */
export function exportBatch(
  schema: Schema,
  rows: number,
  arrays: readonly ExportedArray[],
): { head: Uint8Array; body: Uint8Array[]; bodyBytes: number } {
  const buffers: Span[] = [];
  const body: Uint8Array[] = [];
  let bodyBytes = 0;
  for (const [node, { type }] of schema.flatMap(nodesOf).entries()) {
    for (const name of arrowBuffersOf(type)) {
      const bytes = arrays[node][name];
      const padding = padded(bytes.length) - bytes.length;
      buffers.push({ offset: bodyBytes, length: bytes.length });
      if (bytes.length > 0) body.push(bytes);
      if (padding > 0) body.push(ZEROS.subarray(0, padding));
      bodyBytes += bytes.length + padding;
    }
  }
  const head = new Uint8Array(batchHeadBytes({ nodes: arrays.length, buffers: buffers.length }));
  writeBatchHead(viewOf(head), 0, { kind: "batch", rows, nodes: arrays, buffers, bodyBytes });
  return { head, body, bodyBytes };
}
