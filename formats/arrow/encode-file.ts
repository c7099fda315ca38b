import { Footer } from "apache-arrow/fb/footer";
import { Builder } from "flatbuffers";
import type { Metadata, Schema } from "../../columns/types.ts";
import { buildSchema, encodeSchema } from "./encode-schema.ts";
import {
  endOfStream,
  FILE_BLOCK_BYTES,
  FILE_MAGIC,
  FILE_START_BYTES,
  IPC_ALIGNMENT,
  METADATA_V5,
  viewOf,
  writeFileBlock,
} from "./message.ts";

const BLOCKS_PER_PIECE = 4096;

/** All that comes before a file's batches. */
export function encodeFileStart(schema: Schema, metadata?: Metadata): Uint8Array {
  return Buffer.concat([
    Buffer.concat([FILE_MAGIC], FILE_START_BYTES),
    encodeSchema(schema, "standard", metadata),
  ]);
}

/** A footer up to its list of batches. A flatbuffer is built from its end, so the list can simply follow. */
function encodeFooterStart(schema: Schema, batches: number, metadata?: Metadata): Uint8Array {
  const builder = new Builder();
  builder.prep(IPC_ALIGNMENT, 0);
  builder.addInt32(batches);
  const recordBatches = builder.offset();
  const schemaTable = buildSchema(builder, schema, "standard", metadata);
  Footer.startDictionariesVector(builder, 0);
  const dictionaries = builder.endVector();
  Footer.startFooter(builder);
  Footer.addVersion(builder, METADATA_V5);
  Footer.addSchema(builder, schemaTable);
  Footer.addDictionaries(builder, dictionaries);
  Footer.addRecordBatches(builder, recordBatches);
  builder.finish(Footer.endFooter(builder));
  return builder.asUint8Array();
}

/** All that comes after the batches. They lie end to end and have heads of one size, so it keeps a number each. */
export class FileEnd {
  readonly #schema: Schema;
  readonly #metadata: Metadata | undefined;
  readonly #firstPosition: number;
  readonly #bodySizes: number[] = [];
  #headBytes = 0;

  constructor(schema: Schema, firstPosition: number, metadata?: Metadata) {
    this.#metadata = metadata;
    this.#schema = schema;
    this.#firstPosition = firstPosition;
  }

  addBatch(headBytes: number, bodyBytes: number): void {
    this.#headBytes = headBytes;
    this.#bodySizes.push(bodyBytes);
  }

  *pieces(): Iterable<Uint8Array> {
    const [headBytes, batches] = [this.#headBytes, this.#bodySizes.length];
    const start = encodeFooterStart(this.#schema, batches, this.#metadata);
    yield Buffer.concat([endOfStream(), start]);
    for (let first = 0, position = this.#firstPosition; first < batches; first += BLOCKS_PER_PIECE) {
      const sizes = this.#bodySizes.slice(first, first + BLOCKS_PER_PIECE);
      const piece = new Uint8Array(sizes.length * FILE_BLOCK_BYTES);
      for (const [index, bodyBytes] of sizes.entries()) {
        writeFileBlock(viewOf(piece), index * FILE_BLOCK_BYTES, { position, headBytes, bodyBytes });
        position += headBytes + bodyBytes;
      }
      yield piece;
    }
    const length = Buffer.alloc(4);
    length.writeInt32LE(start.length + batches * FILE_BLOCK_BYTES);
    yield Buffer.concat([length, FILE_MAGIC]);
  }
}
