import { batchHeadBytes, writeBatchHead } from "../../formats/arrow/encode-batch.ts";
import { padded, viewOf } from "../../formats/arrow/message.ts";

export const int32s = (...values) => new Uint8Array(Int32Array.from(values).buffer);

/** A whole message from each column's raw buffers, right or wrong. `alter` may change its metadata. */
export function encodeBatch(rows, columns, dictionary = undefined, alter = (batch) => batch) {
  const parts = columns.flatMap((column) => column.buffers.map((bytes) => Buffer.from(bytes)));
  let bodyBytes = 0;
  const buffers = parts.map(({ length }) => {
    const offset = bodyBytes;
    bodyBytes += padded(length);
    return { offset, length };
  });
  const nodes = columns.map(({ nullCount = 0 }) => ({ rows, nullCount }));
  const headBytes = batchHeadBytes({
    nodes: nodes.length,
    buffers: buffers.length,
    isDictionary: !!dictionary,
  });
  const message = Buffer.alloc(headBytes + bodyBytes);
  for (const [index, part] of parts.entries()) message.set(part, headBytes + buffers[index].offset);
  writeBatchHead(viewOf(message), 0, alter({ kind: "batch", rows, nodes, buffers, bodyBytes, dictionary }));
  return message;
}
