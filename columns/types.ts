// The types of columns, how each is stored, and the limits on input.
//
// Storage is Arrow's but for three things: decimals of up to 18 digits take 64 bits, booleans take a byte, and a
// nested value is one run of bytes. Its encoding has no choices, so it is grouped and spilled as a string is.

import { BYTES, FLOATING, I32, I64, I128, SIGNED, U8, WIDTH_MASK } from "../kernels/layout/batch.ts";
import { MiB } from "../memory/sizes.ts";
import type { Dictionary } from "./dictionary.ts";

/** Each is a thousandth of the one before. Arrow numbers them in this order. */
export const TIME_UNITS = ["s", "ms", "us", "ns"] as const;
export type TimeUnit = (typeof TIME_UNITS)[number];

/** What a column's values mean. How they are stored follows from it: see `storageOf`. */
export type DataType =
  | { readonly kind: "bool" }
  | { readonly kind: "int"; readonly bits: 8 | 16 | 32 | 64; readonly signed: boolean }
  | { readonly kind: "float"; readonly bits: 32 | 64 }
  | { readonly kind: "decimal"; readonly precision: number; readonly scale: number }
  /** Days since 1970. */
  | { readonly kind: "date" }
  /** Keeps the unit and the zone that it came with, so that nothing is rounded on the way through. */
  | { readonly kind: "timestamp"; readonly unit: TimeUnit; readonly timezone?: string }
  | { readonly kind: "string"; readonly annotation?: Annotation }
  | { readonly kind: "binary"; readonly annotation?: Annotation }
  /** Of a column that has only nulls. */
  | { readonly kind: "null" }
  /** Since midnight. */
  | { readonly kind: "time"; readonly unit: TimeUnit }
  | { readonly kind: "duration"; readonly unit: TimeUnit }
  | { readonly kind: "uuid" }
  /** Carried as the bytes that Arrow has for it, with no order. */
  | { readonly kind: "interval"; readonly unit: IntervalUnit }
  /** Too many digits for `decimal`, or a scale outside them. Carried as 32 little-endian bytes, with no order. */
  | { readonly kind: "wideDecimal"; readonly precision: number; readonly scale: number }
  | NestedType;

/** What a file says that a string, a binary or a struct holds. It is only passed on, to the file that is written. */
export interface Annotation {
  readonly name: "json" | "enum" | "bson" | "variant" | "geometry" | "geography";
  /** Of the last two: the system of coordinates, and Parquet's number for how edges run. */
  readonly crs?: string;
  readonly edges?: number;
}

export type IntervalUnit = "months" | "dayTime" | "monthDayNano";

export interface Member {
  readonly name: string;
  readonly type: DataType;
}

/** Each row's value travels as one run of bytes: see kernels/layout/batch.ts. */
export type NestedType =
  | { readonly kind: "list"; readonly item: DataType }
  | { readonly kind: "map"; readonly key: DataType; readonly value: DataType }
  | {
      readonly kind: "struct" | "union";
      readonly members: readonly Member[];
      readonly annotation?: Annotation;
    };

export interface Field extends Member {
  /** Set while a string or binary column travels as codes into this dictionary. */
  readonly dictionary?: Dictionary;
}

export type Schema = readonly Field[];

export const MAX_DECIMAL_PRECISION = 38;
export const MAX_WIDE_DECIMAL_PRECISION = 76;
export const WIDE_DECIMAL_BYTES = 32;

/** The decimal places of a second that a unit has. */
export function fractionDigitsOf(unit: TimeUnit): number {
  return 3 * TIME_UNITS.indexOf(unit);
}

export function annotationOf(type: DataType): Annotation | undefined {
  return "annotation" in type ? type.annotation : undefined;
}

export const JSON_TEXT: DataType = { kind: "string", annotation: { name: "json" } };

export function isJson(type: DataType): boolean {
  return type.kind === "string" && type.annotation?.name === "json";
}

/** For a value that is computed, or given by the query, and so need not be what the annotation says. */
export function withoutAnnotation(type: DataType): DataType {
  return type.kind === "string" || type.kind === "binary" ? { kind: type.kind } : type;
}

export function isNested(type: DataType): type is NestedType {
  return type.kind === "list" || type.kind === "map" || type.kind === "struct" || type.kind === "union";
}

/** What a nested value is made of. A map is a list of entries, each a struct of its key and its value. */
export function childrenOf(type: NestedType): readonly Member[] {
  if (type.kind === "list") return [{ name: "item", type: type.item }];
  if (type.kind !== "map") return type.members;
  const members = [
    { name: "key", type: type.key },
    { name: "value", type: type.value },
  ];
  return [{ name: "entries", type: { kind: "struct", members } }];
}

/** Values of any type can be told equal, but not all can be sorted. */
export function hasOrder(type: DataType): boolean {
  return !isNested(type) && type.kind !== "interval" && type.kind !== "wideDecimal";
}

/** The schema once its codes have been turned into strings. */
export function withoutCodes(schema: Schema): Schema {
  return schema.map(({ name, type }) => ({ name, type }));
}

/** A whole row as one value. */
export function rootOf(schema: Schema): Member {
  return { name: "", type: { kind: "struct", members: schema } };
}

/** What a Parquet or Arrow file says of itself, beside its schema. */
export type Metadata = ReadonlyMap<string, string>;

/** One of the constants in kernels/layout/batch.ts. Jobs and kernels know columns by this alone. */
export type Storage = number;

/** Decimals of up to this many digits take 64 bits, where Arrow's usual type takes 128. */
export const MAX_NARROW_DECIMAL_PRECISION = 18;

export function storageOf({ type, dictionary }: Omit<Field, "name">): Storage {
  if (dictionary) return dictionary.codeStorage;
  switch (type.kind) {
    case "null":
    case "bool":
      // A byte of 0 or 1, so that no kernel needs a variant for bits.
      return U8;
    case "int":
      return (type.signed ? SIGNED : 0) | (type.bits / 8);
    case "float":
      return FLOATING | (type.bits / 8);
    case "decimal":
      return type.precision <= MAX_NARROW_DECIMAL_PRECISION ? I64 : I128;
    case "date":
      return I32;
    case "time":
      return type.unit === "s" || type.unit === "ms" ? I32 : I64;
    case "timestamp":
    case "duration":
      return I64;
    default:
      return BYTES;
  }
}

export function storagesOf(schema: Schema): Storage[] {
  return schema.map(storageOf);
}

/** In bytes; 0 for values of any length. */
export function widthOf(storage: Storage): number {
  return storage & WIDTH_MASK;
}

// Every reader refuses input past these with INVALID_INPUT, before it allocates anything for it. They lie
// far above real data, and catch a length that lies or a quote that is never closed.

/** One string, binary or nested value, and one row of a text file. */
export const MAX_VALUE_BYTES = 256 * MiB;
/** Counting each field of a struct as one. */
export const MAX_COLUMNS = 16_384;
/** Lists, maps and structs inside one another. */
export const MAX_NESTING = 64;
