import { uuidFromText } from "../../../columns/from-text.ts";
import { storageOf, widthOf } from "../../../columns/storage.ts";
import type { DataType } from "../../../columns/types.ts";
import { decodeBytes, decodeText, NULL_NAME } from "../../../formats/hive/folder-names.ts";
import { fixedWriter } from "../objects/fixed-writers.ts";

/** As a column stores it. */
export type KeyValue = Uint8Array | null;

const FLOAT = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const NON_FINITE = /^([+-]?)(?:(nan)|inf|infinity)$/i;
const BOOLS = new Map(Object.entries({ true: true, false: false, 1: true, 0: false }));

/** Null in any column but one of text. Older versions of DuckDB write `NULL` for it. */
export function isBlank(spelling: string): boolean {
  return /^(null)?$/i.test(spelling);
}

/** A fraction takes the nearest float, and a whole number is never rounded. */
function floatOf(text: string, bits: number): number | undefined {
  const [isNonFinite, sign, isNan] = NON_FINITE.exec(text) ?? [];
  if (isNonFinite) return isNan ? Number.NaN : Number(`${sign}Infinity`);
  const number = FLOAT.test(text) ? Number(text) : Number.NaN;
  const nearest = bits === 32 ? Math.fround(number) : number;
  if (!Number.isFinite(nearest)) return undefined;
  const isRounded = /^[+-]?\d+$/.test(text) && String(number) !== text && BigInt(text) !== BigInt(number);
  return isRounded ? undefined : nearest;
}

function unescapeBytes(bytes: Buffer): Buffer {
  const byteOf = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return Buffer.from(bytes.toString("latin1").replaceAll(/\\x([\da-fA-F]{2})/g, byteOf), "latin1");
}

function fixedValue(text: string, type: DataType): Uint8Array | undefined {
  const bytes = new Uint8Array(widthOf(storageOf({ type })));
  let value: unknown = text;
  if (type.kind === "bool") value = BOOLS.get(text.toLowerCase());
  else if (type.kind === "float") value = floatOf(text, type.bits);
  return fixedWriter(type, true)(new DataView(bytes.buffer), 0, value) ? bytes : undefined;
}

/** What a folder's name says, in a type. Unset if the type cannot hold it. */
export function keyValue(spelling: string, type: DataType): KeyValue | undefined {
  if (spelling === NULL_NAME) return null;
  if (type.kind === "string") return Buffer.from(decodeText(spelling));
  if (type.kind === "binary") return unescapeBytes(decodeBytes(spelling));
  if (isBlank(spelling)) return null;
  return type.kind === "uuid" ? uuidFromText(decodeText(spelling)) : fixedValue(decodeText(spelling), type);
}
