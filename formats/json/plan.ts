import { type Storage, storagesOf } from "../../columns/storage.ts";
import { nodesOf, storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import { type Member, rootOf, type Schema } from "../../columns/types.ts";
import {
  IS_GIVEN,
  NOTE_CASE_LENGTHS,
  NOTE_FLAGS,
  NOTE_PRECISION,
  SKIPS_NEW_KEYS,
  SKIPS_NEW_NULLS,
} from "../../kernels/layout/json.ts";
import { NODE_SIZE } from "../../kernels/layout/nested.ts";
import { pieceSize } from "../../memory/arena.ts";

/** What is read of each line. */
export interface JsonRequest {
  readonly schema: Schema;
  /** The columns whose types the caller gave. */
  readonly given: ReadonlySet<string>;
  readonly wantsAllColumns: boolean;
  /** Keys that are not read, and are not new either. */
  readonly passedOver: readonly string[];
  /** If so, a new key is reported even where it is null, since it can still get its column or field. */
  readonly mayReadAgain: boolean;
  /** If so, a new key is reported where it may be one of the columns in another case. */
  readonly mindsCase: boolean;
}

/** A request as bytes, so that thousands of fields cost each job no more than a copy. */
export interface JsonPlan {
  /** The type tree of a row, as if it lay at address 0, and then the notes on its nodes. */
  readonly image: Uint8Array;
  readonly notes: number;
  readonly nodeCount: number;
  readonly longestName: number;
  readonly storages: readonly Storage[];
  /** The columns, and after them the keys that are passed over. */
  readonly keyCount: number;
}

/** A bit that names of one length share. Few others have it, so most keys need no closer look. */
export function lengthBit(name: string): number {
  return 1 << (Buffer.byteLength(name) % 32);
}

/** @param keyOf how the input spells a column */
export function planOf(request: JsonRequest, keyOf: (name: string) => string): JsonPlan {
  const { schema, given, wantsAllColumns, passedOver, mayReadAgain, mindsCase } = request;
  const keys = [...schema, ...passedOver.map((name): Member => ({ name, type: { kind: "null" } }))];
  const root = rootOf(keys.map(({ name, type }) => ({ name: keyOf(name), type })));
  const nodes = nodesOf(root);
  const notes = pieceSize(typeTreeBytes(root));
  const image = Buffer.alloc(notes + nodes.length * NODE_SIZE);
  const setU32 = (at: number, value: number): void => void image.writeUInt32LE(value, at);
  storeTypeTree({ setU32, bytes: (at, length) => image.subarray(at, at + length) }, root, 0);

  const inferredFlags = mayReadAgain ? 0 : SKIPS_NEW_NULLS;
  setU32(notes + NOTE_FLAGS, wantsAllColumns ? inferredFlags : SKIPS_NEW_KEYS);
  if (mindsCase)
    setU32(notes + NOTE_CASE_LENGTHS, schema.reduce((bits, { name }) => bits | lengthBit(name), 0) >>> 0);
  let at = notes;
  for (const column of schema) {
    for (const { type } of nodesOf(column)) {
      at += NODE_SIZE;
      setU32(at + NOTE_FLAGS, given.has(column.name) ? IS_GIVEN | SKIPS_NEW_NULLS : inferredFlags);
      if (type.kind === "decimal") setU32(at + NOTE_PRECISION, type.precision);
    }
  }
  const longestName = nodes.reduce((longest, { name }) => Math.max(longest, Buffer.byteLength(name)), 0);
  return {
    image,
    notes,
    nodeCount: nodes.length,
    longestName,
    storages: storagesOf(schema),
    keyCount: keys.length,
  };
}
