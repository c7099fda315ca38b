/** A buffer's place, from the start of its message's body. */
export interface Span {
  readonly offset: number;
  readonly length: number;
}

/** One for each column, and for each child of a nested one. */
export interface FieldNode {
  readonly rows: number;
  readonly nullCount: number;
}

/** Message.fbs numbers them in this order. */
export const CODECS = ["lz4", "zstd"] as const;
export type Codec = (typeof CODECS)[number];

/** A record batch or, with `dictionary`, a dictionary batch: the same thing with one column. */
export interface BatchMessage {
  readonly kind: "batch";
  readonly rows: number;
  readonly nodes: readonly FieldNode[];
  readonly buffers: readonly Span[];
  readonly bodyBytes: number;
  readonly dictionary?: { readonly id: number; readonly isDelta: boolean };
  /** How many data buffers each column of views has. */
  readonly variadicCounts?: readonly number[];
  /** Set when each buffer is compressed. */
  readonly codec?: Codec | undefined;
}

/** Its fields are for `decodeSchema`, which jobs have no need to load. */
interface SchemaMessage {
  readonly kind: "schema";
  readonly bodyBytes: number;
}

export type Message = BatchMessage | SchemaMessage;

// From Message.fbs. Its generated classes take a BigInt for each number and check no bounds, so they serve
// for a stream's one schema and not for its many batches.
export const METADATA_V4 = 3;
export const METADATA_V5 = 4;
export const HEADER_TYPE = { schema: 1, dictionaryBatch: 2, recordBatch: 3 } as const;
/** A FieldNode and a Buffer are each two 64-bit integers. */
export const PAIR_BYTES = 16;
