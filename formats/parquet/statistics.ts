import type { DataType } from "../../columns/types.ts";
import { PhysicalType } from "./enums.ts";
import type { Leaf } from "./schema.ts";
import { COLUMN_ORDER, STATISTICS } from "./structs.ts";
import { asCount, type Named, named, type Struct } from "./thrift.ts";

/** Integers, decimals without their point, dates and times are bigints; floats are numbers. */
export type Bound = boolean | bigint | number | Uint8Array;

/** What a footer promises about one chunk of a flat column. */
export interface Statistics {
  readonly mayHaveNulls: boolean;
  readonly mayHaveValues: boolean;
  readonly mayHaveNaN: boolean;
  /** No value but NaN lies outside these, and they need not be values themselves. Unset where nothing is known. */
  readonly least?: Bound;
  readonly greatest?: Bound;
  /** How many different values it has, as a hint. */
  readonly distinct?: number | undefined;
}

/** What decides how far a leaf's bounds can be trusted. */
export interface Provenance {
  /** Its entry among the file's column orders, if the file has them. */
  readonly order: unknown;
  readonly createdBy: string;
}

/** These ordered decimals of fixed length as if each byte had a sign. */
const MISORDERS_DECIMALS = /^parquet-cpp( |-arrow version [0-3]\.)/;

function integerOf(bytes: Buffer, type: DataType): bigint {
  const value = bytes.length === 4 ? BigInt(bytes.readInt32LE()) : bytes.readBigInt64LE();
  return type.kind === "int" && !type.signed ? BigInt.asUintN(8 * bytes.length, value) : value;
}

function decode(stored: unknown, { type, layout }: Leaf): Bound | undefined {
  if (!(stored instanceof Uint8Array)) return undefined;
  const bytes = Buffer.from(stored);
  if (type.kind === "string" || type.kind === "binary") return bytes;
  if (layout.physicalType !== PhysicalType.byteArray && bytes.length !== layout.plainWidth) return undefined;
  switch (layout.physicalType) {
    case PhysicalType.boolean:
      return bytes[0] !== 0;
    case PhysicalType.int32:
    case PhysicalType.int64:
      return integerOf(bytes, type);
    case PhysicalType.float:
      return bytes.readFloatLE();
    case PhysicalType.double:
      return bytes.readDoubleLE();
    default:
      // That leaves out INT96, whose order writers never agreed on.
      if (type.kind !== "decimal" || bytes.length === 0) return undefined;
      return BigInt.asIntN(8 * bytes.length, BigInt(`0x${bytes.toString("hex")}`));
  }
}

/** Above every string that starts with `prefix`; unset if no string is. */
export function pastPrefix(prefix: Uint8Array): Uint8Array | undefined {
  const past = Uint8Array.from(prefix.subarray(0, prefix.findLastIndex((byte) => byte < 255) + 1));
  if (past.length === 0) return undefined;
  past[past.length - 1]++;
  return past;
}

/** In the order that sorts use: NaN is greater than every other number, and -0 equals 0. Both are of one kind. */
export function compareBounds(a: Bound, b: Bound): number {
  if (a instanceof Uint8Array) return Buffer.compare(a, b as Uint8Array);
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  return Number(a > b) - Number(a < b);
}

/** The least and the greatest as they are stored, from whichever pair of fields has a known order. */
function storedBounds(
  stored: Named<typeof STATISTICS>,
  { type, layout, isAsAnnotated }: Leaf,
  { order, createdBy }: Provenance,
): unknown[] {
  if (!isAsAnnotated) return [];
  const { byType, totalOrder } = named(COLUMN_ORDER, order);
  const isBytes =
    layout.physicalType === PhysicalType.byteArray ||
    layout.physicalType === PhysicalType.fixedLengthByteArray;
  if (isBytes && type.kind === "decimal" && MISORDERS_DECIMALS.test(createdBy)) return [];
  const hasKnownOrder = byType || (totalOrder && type.kind === "float");
  if (hasKnownOrder && (stored.least || stored.greatest)) return [stored.least, stored.greatest];
  // The deprecated fields are in signed order, whatever the type.
  return isBytes || (type.kind === "int" && !type.signed)
    ? []
    : [stored.deprecatedLeast, stored.deprecatedGreatest];
}

export function readStatistics(struct: Struct, rows: number, leaf: Leaf, provenance: Provenance): Statistics {
  if (leaf.type.kind === "null") return { mayHaveNulls: true, mayHaveValues: false, mayHaveNaN: false };
  const stored = named(STATISTICS, struct);
  const nulls = leaf.highest.definition === 0 ? 0 : asCount(stored.nulls);
  const counts = {
    mayHaveNulls: nulls !== 0,
    mayHaveValues: nulls !== rows,
    mayHaveNaN: leaf.type.kind === "float" && asCount(stored.nans) !== 0,
    distinct: asCount(stored.distinct) > 0 ? asCount(stored.distinct) : undefined,
  };
  const [least, stated] = storedBounds(stored, leaf, provenance).map((bound) => decode(bound, leaf));
  // A writer that cuts a long string short should round it up, but not all do.
  const greatest =
    stated instanceof Uint8Array && stored.isGreatestExact !== true ? pastPrefix(stated) : stated;
  // A writer that let NaN into one bound may have got the other wrong too.
  if (Number.isNaN(least) || Number.isNaN(greatest)) return counts;
  if (least !== undefined && greatest !== undefined && compareBounds(least, greatest) > 0) return counts;
  return { least, greatest, ...counts };
}
