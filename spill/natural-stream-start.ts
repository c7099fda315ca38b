// The messages that open a run whose batches are not encoded. It needs Arrow's metadata classes, so it is loaded on
// first use.

import { OFFSET_BYTES } from "../columns/batch.ts";
import type { Dictionary } from "../columns/dictionary.ts";
import type { Schema } from "../columns/types.ts";
import { batchHeadBytes, writeBatchHead } from "../formats/arrow/encode-batch.ts";
import { encodeSchema } from "../formats/arrow/encode-schema.ts";
import { NO_BUFFER } from "../formats/arrow/locate-arrays.ts";
import { padded, viewOf } from "../formats/arrow/message.ts";
import { total } from "../memory/sizes.ts";

function encodeDictionary({ entries }: Dictionary, id: number): Uint8Array {
  const rows = entries.length;
  const offsets = { offset: 0, length: (rows + 1) * OFFSET_BYTES };
  const values = { offset: padded(offsets.length), length: total(entries, (entry) => entry.length) };
  const buffers = [NO_BUFFER, offsets, values];
  const bodyBytes = padded(values.offset + values.length);
  const body = batchHeadBytes({ nodes: 1, buffers: buffers.length, isDictionary: true });
  const message = new Uint8Array(body + bodyBytes);
  const view = viewOf(message);
  const nodes = [{ rows, nullCount: 0 }];
  writeBatchHead(view, 0, {
    kind: "batch",
    rows,
    nodes,
    buffers,
    bodyBytes,
    dictionary: { id, isDelta: false },
  });
  let length = 0;
  for (const [code, entry] of entries.entries()) {
    message.set(entry, body + values.offset + length);
    length += entry.length;
    view.setUint32(body + (code + 1) * OFFSET_BYTES, length, true);
  }
  return message;
}

/** The schema and the dictionaries, which make a run a stream that any Arrow reader opens. */
export function encodeStreamStart(schema: Schema): Uint8Array {
  const dictionaries = schema.flatMap(({ dictionary }, id) =>
    dictionary ? [encodeDictionary(dictionary, id)] : [],
  );
  return Buffer.concat([encodeSchema(schema, "stored"), ...dictionaries]);
}
