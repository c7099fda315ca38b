import type { Storage } from "../../columns/storage.ts";
import type { ValueRange } from "../../columns/value-range.ts";
import type { Chunk } from "./chunk.ts";
import type { ValueLayout } from "./leaf-types.ts";
import type { Levels } from "./schema.ts";

/** What a job must know of a leaf. */
export interface LeafFormat extends ValueLayout {
  readonly name: string;
  readonly storage: Storage;
  readonly highest: Levels;
  readonly isNested: boolean;
  /** A flat column that may have nulls. */
  readonly isOptional: boolean;
  readonly isText: boolean;
  readonly range: ValueRange | undefined;
}

export interface LeafChunk {
  readonly format: LeafFormat;
  readonly chunk: Chunk;
  /** For a column that travels as codes: the code of each entry in the chunk's dictionary. */
  readonly codes: Uint16Array | undefined;
}
