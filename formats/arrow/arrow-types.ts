// Maps an Arrow schema to the engine's types, and to the format in which each column's values lie.

import {
  arrowWidthOf,
  EXTENSION_NAME,
  INTERVAL_UNITS,
  JSON_EXTENSION,
  UUID_BYTES,
  UUID_EXTENSION,
} from "../../columns/arrow-layout.ts";
import { distinctNames } from "../../columns/column-names.ts";
import { valueRangeOf } from "../../columns/conversions.ts";
import { nodesOf } from "../../columns/type-tree.ts";
import {
  type DataType,
  isNested,
  MAX_COLUMNS,
  MAX_DECIMAL_PRECISION,
  MAX_NESTING,
  MAX_WIDE_DECIMAL_PRECISION,
  type Member,
  storageOf,
  TIME_UNITS,
  widthOf,
} from "../../columns/types.ts";
import { total } from "../../memory/sizes.ts";
import {
  type ArrayFormat,
  type ArrowField,
  type ArrowSchema,
  type ArrowType,
  DENSE_MODE,
  type IpcColumn,
  type SkippedFormat,
  TYPE_NAMES,
} from "./array-format.ts";
import { MalformedIpc, tooManyColumns } from "./message.ts";

/** The engine's type for an Arrow type, and how the values lie. */
interface Readable {
  readonly type: DataType;
  readonly format: ArrayFormat;
}

interface LeafOptions {
  readonly extension: string | undefined;
  readonly isBigEndian: boolean;
  /** The input has a date64 that is no date, so it reads them all as timestamps. */
  readonly datesHaveTimes: boolean;
}

const DAY_UNIT = 0;
/** By Arrow's number for the precision. */
const FLOAT_WIDTHS = [2, 4, 8];
const MAX_PRECISION_BY_BITS = new Map([
  [32, 9],
  [64, 18],
  [128, MAX_DECIMAL_PRECISION],
  [256, MAX_WIDE_DECIMAL_PRECISION],
]);
/** Far past any real scale, and small enough to write a value out in full. */
const MAX_SCALE = 1000;

function fixed(type: DataType, width = arrowWidthOf(type), wordWidth = width): Readable {
  return {
    type,
    format: { kind: "fixed", width, storage: storageOf({ type }), wordWidth, range: valueRangeOf(type) },
  };
}

function textType({ extension }: LeafOptions): DataType {
  return extension === JSON_EXTENSION ? { kind: "string", annotation: { name: "json" } } : { kind: "string" };
}

function withOffsets(type: DataType, width: number): Readable {
  return { type, format: { kind: "offsets", width, isText: type.kind === "string" } };
}

function isIntegerWidth(bits: number | undefined): bits is 8 | 16 | 32 | 64 {
  return bits === 8 || bits === 16 || bits === 32 || bits === 64;
}

function mapDecimal({ precision = 0, scale = 0, bitWidth = 128 }: ArrowType): Readable | undefined {
  const isValid = precision >= 1 && precision <= (MAX_PRECISION_BY_BITS.get(bitWidth) ?? 0);
  if (!isValid || Math.abs(scale) > MAX_SCALE) return undefined;
  const fits = precision <= MAX_DECIMAL_PRECISION && scale >= 0 && scale <= precision;
  const type: DataType = { kind: fits ? "decimal" : "wideDecimal", precision, scale };
  const [width, storage] = [bitWidth / 8, storageOf({ type })];
  if (fits && bitWidth < 256) return fixed(type, width);
  return {
    type,
    format: {
      kind: "wide",
      width,
      fitWidth: widthOf(storage) || arrowWidthOf(type),
      storage,
      range: { digits: precision },
    },
  };
}

function mapTemporal(arrow: ArrowType, options: LeafOptions): Readable | undefined {
  const { typeId, unit: unitNumber = 0, timezone, bitWidth } = arrow;
  const unit = TIME_UNITS.at(unitNumber);
  if (unit === undefined || unitNumber < 0) return undefined;
  switch (TYPE_NAMES[typeId]) {
    case "Date":
      if (unitNumber === DAY_UNIT) return fixed({ kind: "date" });
      if (unit !== "ms") return undefined;
      return fixed(options.datesHaveTimes ? { kind: "timestamp", unit } : { kind: "date" }, 8);
    case "Timestamp":
      return fixed({ kind: "timestamp", unit, ...(timezone && { timezone }) });
    case "Duration":
      return fixed({ kind: "duration", unit });
    case "Time":
      return bitWidth === 8 * arrowWidthOf({ kind: "time", unit })
        ? fixed({ kind: "time", unit })
        : undefined;
    case "Interval": {
      const parts = INTERVAL_UNITS.at(unitNumber);
      if (parts === undefined || (options.isBigEndian && parts === "monthDayNano")) return undefined;
      return fixed({ kind: "interval", unit: parts }, undefined, 4);
    }
    default:
      return undefined;
  }
}

/** Undefined for a type that cannot be read. */
function mapLeaf(arrow: ArrowType, options: LeafOptions): Readable | undefined {
  const { typeId, bitWidth: bits, byteWidth = -1 } = arrow;
  const name = TYPE_NAMES[typeId];
  switch (name) {
    case "Null":
      return { type: { kind: "null" }, format: { kind: "null" } };
    case "Bool":
      return { type: { kind: "bool" }, format: { kind: "bits" } };
    case "Int":
      return isIntegerWidth(bits) ? fixed({ kind: "int", bits, signed: Boolean(arrow.isSigned) }) : undefined;
    case "FloatingPoint": {
      const width = FLOAT_WIDTHS[arrow.precision ?? -1];
      return width ? fixed({ kind: "float", bits: width === 8 ? 64 : 32 }, width) : undefined;
    }
    case "Decimal":
      return mapDecimal(arrow);
    case "Utf8":
    case "LargeUtf8":
      return withOffsets(textType(options), name === "Utf8" ? 4 : 8);
    case "Binary":
    case "LargeBinary":
      return withOffsets({ kind: "binary" }, name === "Binary" ? 4 : 8);
    case "Utf8View":
    case "BinaryView": {
      const isText = name === "Utf8View";
      if (options.isBigEndian) return undefined;
      return { type: isText ? textType(options) : { kind: "binary" }, format: { kind: "views", isText } };
    }
    case "FixedSizeBinary": {
      const kind = options.extension === UUID_EXTENSION && byteWidth === UUID_BYTES ? "uuid" : "binary";
      return byteWidth >= 0 ? fixed({ kind }, byteWidth, 1) : undefined;
    }
    default:
      return mapTemporal(arrow, options);
  }
}

export type ArrowColumn = { readonly name: string } & (Readable | { readonly unsupported: string });

/** Says why a column cannot be read, which is an error only if a query uses it. */
class Unsupported extends Error {}

const MAX_TYPE_ID = 127;

function mapUnion(
  arrow: ArrowType,
  members: Member[],
  children: ArrayFormat[],
  hasValidity: boolean,
): Readable | undefined {
  const typeIds = arrow.typeIds?.length ? Array.from(arrow.typeIds) : [...members.keys()];
  const distinct = new Set(typeIds.filter((id) => id >= 0 && id <= MAX_TYPE_ID));
  if (members.length === 0 || distinct.size !== members.length || typeIds.length !== members.length)
    return undefined;
  return {
    type: { kind: "union", members },
    format: { kind: "union", isDense: arrow.mode === DENSE_MODE, typeIds, hasValidity, children },
  };
}

function mapList(
  { typeId, listSize: size = -1 }: ArrowType,
  item: DataType,
  children: ArrayFormat[],
): Readable | undefined {
  const name = TYPE_NAMES[typeId];
  const type: DataType = { kind: "list", item };
  const width = name.startsWith("Large") ? 8 : 4;
  if (name === "FixedSizeList")
    return size >= 0 ? { type, format: { kind: "fixedList", size, children } } : undefined;
  if (name !== "Map")
    return { type, format: { kind: name.endsWith("View") ? "listView" : "list", width, children } };
  if (item.kind !== "struct" || item.members.length !== 2) return undefined;
  const [key, value] = item.members.map((member) => member.type);
  return { type: { kind: "map", key, value }, format: { kind: "map", width, children } };
}

function mapRuns([ends, values]: readonly Readable[]): Readable | undefined {
  const { type, format } = ends;
  if (format.kind !== "fixed" || type.kind !== "int" || !type.signed || type.bits === 8) return undefined;
  return { type: values.type, format: { kind: "runs", children: [format, values.format] } };
}

class SchemaMapper {
  readonly #ipc: ArrowSchema["ipc"];
  readonly #datesHaveTimes: boolean;
  /** By id. Columns may share one, and must then agree on what it holds. */
  readonly #dictionaries = new Map<number, string>();

  constructor({ ipc }: ArrowSchema, datesHaveTimes: boolean) {
    this.#ipc = ipc;
    this.#datesHaveTimes = datesHaveTimes;
  }

  field({ type, metadata }: ArrowField, depth: number): Readable {
    if (depth > MAX_NESTING) throw new Unsupported(`it is nested more than ${MAX_NESTING} deep`);
    const values = type.dictionary ?? type;
    const extension = metadata?.get(EXTENSION_NAME);
    const isBigEndian = this.#ipc?.isBigEndian ?? false;
    const mapped =
      mapLeaf(values, { extension, isBigEndian, datesHaveTimes: this.#datesHaveTimes }) ??
      this.#parent(values, depth);
    if (mapped) return type.dictionary ? this.#encoded(type, mapped) : mapped;
    const name = TYPE_NAMES[values.typeId] ?? `number ${values.typeId}`;
    throw new Unsupported(
      `this ${isBigEndian ? "big-endian " : ""}form of the Arrow type ${name} is not supported`,
    );
  }

  #parent(arrow: ArrowType, depth: number): Readable | undefined {
    const name = TYPE_NAMES[arrow.typeId] ?? "None";
    const fields = arrow.children ?? [];
    // A map's one level is that of its entries.
    const mapped = fields.map((field) => this.field(field, name === "Map" ? depth : depth + 1));
    const children = mapped.map(({ format }) => format);
    const members = distinctNames(fields).map((own, index) => ({ name: own, type: mapped[index].type }));
    if (name === "Struct") return { type: { kind: "struct", members }, format: { kind: "struct", children } };
    if (name === "Union") return mapUnion(arrow, members, children, this.#ipc?.unionsHaveValidity ?? false);
    if (name === "RunEndEncoded") return mapped.length === 2 ? mapRuns(mapped) : undefined;
    const isList = name === "Map" || name.includes("List");
    return isList && mapped.length === 1 ? mapList(arrow, mapped[0].type, children) : undefined;
  }

  /** A dictionary-encoded column has the type of its entries. The ids of objects mean nothing. */
  #encoded({ indices, id = 0 }: ArrowType, entries: Readable): Readable {
    const bits = indices?.bitWidth;
    if (!isIntegerWidth(bits))
      throw new Unsupported(`a dictionary with ${bits}-bit indices is not supported`);
    const dictionaryId = this.#ipc ? id : this.#dictionaries.size;
    const holds = JSON.stringify(entries.format);
    if ((this.#dictionaries.get(dictionaryId) ?? holds) !== holds) {
      throw new MalformedIpc("columns of different types share a dictionary");
    }
    this.#dictionaries.set(dictionaryId, holds);
    const signed = Boolean(indices?.isSigned);
    return {
      ...entries,
      format: { kind: "indices", width: bits / 8, signed, dictionaryId, entries: entries.format },
    };
  }
}

/** See `LeafOptions` for `datesHaveTimes`. */
export function mapSchema(schema: ArrowSchema, datesHaveTimes = false): ArrowColumn[] {
  const mapper = new SchemaMapper(schema, datesHaveTimes);
  const columns = distinctNames(schema.fields).map((name, index): ArrowColumn => {
    try {
      return { name, ...mapper.field(schema.fields[index], 0) };
    } catch (thrown) {
      if (thrown instanceof Unsupported) return { name, unsupported: thrown.message };
      throw thrown;
    }
  });
  const leavesOf = (column: ArrowColumn): number =>
    "type" in column ? nodesOf(column).filter(({ type }) => !isNested(type)).length : 1;
  if (total(columns, leavesOf) > MAX_COLUMNS) throw tooManyColumns();
  return columns;
}

/** The types that have other than two buffers, unions aside. */
const BUFFER_COUNTS: Partial<Record<(typeof TYPE_NAMES)[number], number>> = {
  Null: 0,
  RunEndEncoded: 0,
  Struct: 1,
  FixedSizeList: 1,
  Binary: 3,
  Utf8: 3,
  LargeBinary: 3,
  LargeUtf8: 3,
  ListView: 3,
  LargeListView: 3,
};

function skippedFormat(root: ArrowType, { ipc }: ArrowSchema): SkippedFormat {
  const format = { kind: "skipped" as const, nodes: 0, buffers: 0, views: 0 };
  // A dictionary-encoded type has no name and no children, and only its indices are in a record batch.
  const visit = ({ typeId, mode, children }: ArrowType): void => {
    const name = TYPE_NAMES[typeId];
    const unionBuffers = (mode === DENSE_MODE ? 2 : 1) + Number(ipc?.unionsHaveValidity);
    format.nodes++;
    format.buffers += name === "Union" ? unionBuffers : (BUFFER_COUNTS[name] ?? 2);
    format.views += Number(name === "BinaryView" || name === "Utf8View");
    for (const child of children ?? []) visit(child.type);
  };
  visit(root);
  return format;
}

/** All the columns of a batch, of which only those requested are looked at. */
export function selectColumns(
  schema: ArrowSchema,
  columns: readonly ArrowColumn[],
  requested: Iterable<number>,
): IpcColumn[] {
  const wanted = new Set(requested);
  return columns.map((column, index) => ({
    name: column.name,
    format:
      wanted.has(index) && "format" in column
        ? column.format
        : skippedFormat(schema.fields[index].type, schema),
  }));
}
