import { type Storage, storageOf } from "../../columns/storage.ts";
import type { DataType } from "../../columns/types.ts";
import { BYTES, F64, I64, I128, U8, U64 } from "../../kernels/layout/storage.ts";

/** How a vector holds its values: see kernels/layout/vectors.ts. */
export type Form = Storage;

export function formOf(type: DataType): Form {
  if (type.kind === "bool" || type.kind === "null") return U8;
  if (type.kind === "float") return F64;
  const storage = storageOf({ type });
  if (storage === BYTES) return BYTES;
  return storage === U64 || storage === I128 ? I128 : I64;
}
