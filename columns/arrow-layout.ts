import { storageOf, widthOf } from "./storage.ts";
import { INTERVAL_BYTES } from "./type-tree.ts";
import {
  annotationOf,
  type DataType,
  MAX_DECIMAL_PRECISION,
  type Metadata,
  WIDE_DECIMAL_BYTES,
} from "./types.ts";

/** One array with a standard Arrow type. Its buffers are views of the pool, and empty where it has none. */
export interface ExportedArray {
  readonly rows: number;
  readonly nullCount: number;
  readonly validity: Uint8Array;
  readonly offsets: Uint8Array;
  /** A union's are its type ids. */
  readonly values: Uint8Array;
}

export type BufferName = "validity" | "offsets" | "values";

export const UUID_BYTES = 16;
export const EXTENSION_NAME = "ARROW:extension:name";
export const UUID_EXTENSION = "arrow.uuid";
export const JSON_EXTENSION = "arrow.json";

function extensionMetadata(name: string): Metadata {
  return new Map([
    [EXTENSION_NAME, name],
    ["ARROW:extension:metadata", ""],
  ]);
}

/** What a field of this type needs besides its Arrow type. */
export function fieldMetadataOf(type: DataType): Metadata | undefined {
  if (type.kind === "uuid") return extensionMetadata(UUID_EXTENSION);
  return annotationOf(type)?.name === "json" ? extensionMetadata(JSON_EXTENSION) : undefined;
}

/** Arrow numbers them in this order. */
export const INTERVAL_UNITS = ["months", "dayTime", "monthDayNano"] as const;

/** The bytes of one value in Arrow; 0 for bits, for values of any length and for none. */
export function arrowWidthOf(type: DataType): number {
  switch (type.kind) {
    case "null":
    case "bool":
      return 0;
    case "decimal":
    case "wideDecimal":
      return type.precision <= MAX_DECIMAL_PRECISION ? 16 : WIDE_DECIMAL_BYTES;
    case "uuid":
      return UUID_BYTES;
    case "interval":
      return INTERVAL_BYTES[type.unit];
    case "union":
      return 1;
    default:
      return widthOf(storageOf({ type }));
  }
}

/** In the order that IPC has them. Unions are dense. */
export function arrowBuffersOf({ kind }: DataType): readonly BufferName[] {
  switch (kind) {
    case "null":
      return [];
    case "struct":
      return ["validity"];
    case "list":
    case "map":
      return ["validity", "offsets"];
    case "union":
      return ["values", "offsets"];
    case "string":
    case "binary":
      return ["validity", "offsets", "values"];
    default:
      return ["validity", "values"];
  }
}
