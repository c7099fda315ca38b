// How values lie in Arrow's buffers, and a schema as Arrow's metadata gives it. Widths are in bytes. All of it is
// plain data, so a task can take it.

import type { BufferName } from "../../columns/arrow-layout.ts";
import { OFFSET_BYTES } from "../../columns/batch.ts";
import type { ValueRange } from "../../columns/conversions.ts";
import { type Field, type Schema, type Storage, storageOf, widthOf } from "../../columns/types.ts";
import { BYTES, U8 } from "../../kernels/layout/batch.ts";

interface FixedFormat {
  readonly kind: "fixed";
  readonly width: number;
  /** Where its width is another, the values are converted. */
  readonly storage: Storage;
  /** Of the numbers that a value is made of, if that is not `width`. Byte order applies to those. */
  readonly wordWidth?: number;
  readonly range?: ValueRange | undefined;
}

export interface IndexFormat {
  readonly kind: "indices";
  readonly width: number;
  readonly signed: boolean;
  readonly dictionaryId: number;
  /** Of the dictionary's one column. */
  readonly entries: ArrayFormat;
}

/** These go straight into a batch. The others are staged first: see staging.ts. */
export type FlatFormat =
  | FixedFormat
  | IndexFormat
  | { readonly kind: "bits" }
  | { readonly kind: "null" }
  | { readonly kind: "offsets"; readonly width: number; readonly isText: boolean };

/** A decimal that has 32 bytes in Arrow or in the pool. Its digits fit in `fitWidth`. */
export interface WideFormat {
  readonly kind: "wide";
  readonly width: number;
  readonly fitWidth: number;
  readonly range: ValueRange;
  readonly storage: Storage;
}

interface Parent {
  readonly children: readonly ArrayFormat[];
}

export type ListFormat = Parent &
  (
    | { readonly kind: "list" | "listView" | "map"; readonly width: number }
    | { readonly kind: "fixedList"; readonly size: number }
  );

export interface UnionFormat extends Parent {
  readonly kind: "union";
  readonly isDense: boolean;
  /** By child. */
  readonly typeIds: readonly number[];
  /** Unions had a bitmap until version 5. */
  readonly hasValidity: boolean;
}

export type ArrayFormat =
  | FlatFormat
  | WideFormat
  | ListFormat
  | UnionFormat
  | { readonly kind: "views"; readonly isText: boolean }
  | (Parent & { readonly kind: "struct" })
  /** The children are the runs' ends and their values. */
  | (Parent & { readonly kind: "runs" });

/** Of a column that is not read, all that matters is how much of a batch's metadata to pass over. */
export interface SkippedFormat {
  readonly kind: "skipped";
  readonly nodes: number;
  readonly buffers: number;
  /** Arrays of views, each of which has a further number of buffers that varies by batch. */
  readonly views: number;
}

export interface IpcColumn {
  readonly name: string;
  readonly format: ArrayFormat | SkippedFormat;
}

const VALUES: readonly BufferName[] = ["validity", "values"];
const OFFSETS: readonly BufferName[] = ["validity", "offsets"];
const ALL: readonly BufferName[] = ["validity", "offsets", "values"];

/** In the order that IPC has them. The values of a list view are its sizes, and those of a union its type ids. */
export function buffersOf(format: ArrayFormat): readonly BufferName[] {
  switch (format.kind) {
    case "offsets":
    case "listView":
      return ALL;
    case "list":
    case "map":
      return OFFSETS;
    case "struct":
    case "fixedList":
      return ["validity"];
    case "null":
    case "runs":
      return [];
    case "union":
      return [...VALUES.slice(format.hasValidity ? 0 : 1), ...OFFSETS.slice(format.isDense ? 1 : 2)];
    default:
      return VALUES;
  }
}

export function isFlat(format: ArrayFormat): format is FlatFormat {
  const { kind } = format;
  return kind === "fixed" || kind === "offsets" || kind === "indices" || kind === "bits" || kind === "null";
}

/** The format that says what the values are, behind any dictionary or runs. */
export function valueFormatOf(format: ArrayFormat): ArrayFormat {
  if (format.kind === "indices") return valueFormatOf(format.entries);
  return format.kind === "runs" ? valueFormatOf(format.children[1]) : format;
}

export function storageOfFormat(format: ArrayFormat): Storage {
  const values = valueFormatOf(format);
  if ("storage" in values) return values.storage;
  return values.kind === "bits" || values.kind === "null" ? U8 : BYTES;
}

/** A format and all below it, those of dictionaries too. */
export function formatsIn(format: ArrayFormat | SkippedFormat): ArrayFormat[] {
  if (format.kind === "skipped") return [];
  if (format.kind === "indices") return [format, ...formatsIn(format.entries)];
  return "children" in format ? [format, ...format.children.flatMap(formatsIn)] : [format];
}

/** The format of values as they lie in a pool batch. */
export function storedFormat(storage: Storage, isText = false): FlatFormat {
  return storage === BYTES
    ? { kind: "offsets", width: OFFSET_BYTES, isText }
    : { kind: "fixed", width: widthOf(storage), storage };
}

function storedColumnFormat(field: Field, dictionaryId: number): FlatFormat {
  const { type, dictionary } = field;
  const entries = storedFormat(storageOf({ type }), type.kind === "string");
  const width = widthOf(storageOf(field));
  return dictionary ? { kind: "indices", width, signed: false, dictionaryId, entries } : entries;
}

/** The columns of a stream whose schema was encoded `"stored"`. A dictionary's id is its column's index. */
export function storedColumns(schema: Schema): IpcColumn[] {
  return schema.map((field, column) => ({ name: field.name, format: storedColumnFormat(field, column) }));
}

// A schema as its metadata gives it. apache-arrow's own objects have the same properties.

export interface ArrowType {
  readonly typeId: number;
  readonly bitWidth?: number;
  readonly isSigned?: boolean;
  readonly precision?: number;
  readonly scale?: number;
  readonly unit?: number;
  readonly timezone?: string | null;
  readonly byteWidth?: number;
  readonly listSize?: number;
  readonly mode?: number;
  readonly typeIds?: ArrayLike<number>;
  readonly children?: readonly ArrowField[] | null;
  // Those of a dictionary-encoded type.
  readonly dictionary?: ArrowType;
  readonly indices?: ArrowType;
  readonly id?: number;
}

export interface ArrowField {
  readonly name: string;
  readonly type: ArrowType;
  readonly metadata?: ReadonlyMap<string, string>;
}

export interface ArrowSchema {
  readonly fields: readonly ArrowField[];
  readonly metadata?: ReadonlyMap<string, string>;
  /** Unset for objects. */
  readonly ipc?: { readonly isBigEndian: boolean; readonly unionsHaveValidity: boolean };
}

// As Schema.fbs numbers them. Its generated `Type` would load 26 modules into every program that uses the engine.
// biome-ignore format: a list of words
export const TYPE_NAMES = [
  "None", "Null", "Int", "FloatingPoint", "Binary", "Utf8", "Bool", "Decimal", "Date", "Time", "Timestamp",
  "Interval", "List", "Struct", "Union", "FixedSizeBinary", "FixedSizeList", "Map", "Duration", "LargeBinary",
  "LargeUtf8", "LargeList", "RunEndEncoded", "BinaryView", "Utf8View", "ListView", "LargeListView",
] as const;

export const DENSE_MODE = 1;
