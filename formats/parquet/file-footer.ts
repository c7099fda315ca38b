// A file's footer, kept as its bytes and an index (chunk.ts). A scan decodes the chunks and statistics that it
// needs, when it needs them. Writers have got statistics wrong in several ways, so only bounds that can be trusted
// are given.

import { isDeepStrictEqual } from "node:util";
import { type DataType, MAX_COLUMNS, type Metadata } from "../../columns/types.ts";
import { formatBytes } from "../../errors/messages.ts";
import { MiB, total } from "../../memory/sizes.ts";
import type { Pace } from "../../runtime/waiting.ts";
import type { Decoding } from "../file-bytes.ts";
import { type Chunk, chunkIn, Entry, type IndexedGroup, indexGroup, isSound } from "./chunk.ts";
import type { SchemaElement } from "./leaf-types.ts";
import {
  COLUMN_ORDER,
  damaged,
  FILE_METADATA,
  KEY_VALUE,
  PhysicalType,
  SCHEMA_ELEMENT,
  STATISTICS,
  unreadable,
} from "./metadata.ts";
import {
  type ArrowHint,
  type Int96Unit,
  type Leaf,
  readArrowHints,
  readSchema,
  type SchemaColumn,
} from "./schema.ts";
import {
  asCount,
  asList,
  asText,
  END,
  type Named,
  named,
  parseStruct,
  type Struct,
  ThriftCursor,
} from "./thrift.ts";

/** Integers, decimals without their point, dates and times are bigints; floats are numbers. */
export type Bound = boolean | bigint | number | Uint8Array;

/** What a footer promises about one chunk of a flat column. */
export interface ChunkStatistics {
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
interface Provenance {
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

export function readStatistics(
  struct: Struct,
  rows: number,
  leaf: Leaf,
  provenance: Provenance,
): ChunkStatistics {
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

const MAGIC = "PAR1";
const ENCRYPTED_MAGIC = "PARE";
/** The footer's length, and the magic. */
const TAIL_BYTES = 8;
const MAX_FOOTER_BYTES = 256 * MiB;

export interface StoredFooter {
  readonly bytes: Uint8Array;
  /** Where the footer starts in the file. */
  readonly pagesEnd: number;
}

/** @param guess how much of the file's end to read first, in the hope that the footer lies within it */
export function* readFooter(path: string, size: number, guess: number): Decoding<StoredFooter> {
  const endStart = Math.max(size - guess, 0);
  const end = yield { start: endStart, end: size };
  const tail = end.subarray(Math.max(size - TAIL_BYTES - endStart, 0));
  const magic = tail.toString("latin1", 4);
  if (magic === ENCRYPTED_MAGIC) throw unreadable(path, "it is encrypted. Write a decrypted copy first");
  if (magic !== MAGIC) {
    throw unreadable(path, "it does not end as a Parquet file does. It is truncated, or in another format");
  }
  const length = tail.readUInt32LE(0);
  const start = size - TAIL_BYTES - length;
  if (start < MAGIC.length) throw damaged(path, "its footer is longer than the file");
  if (length > MAX_FOOTER_BYTES) {
    throw unreadable(
      path,
      `its footer is over ${formatBytes(MAX_FOOTER_BYTES)}. Write it with larger row groups`,
    );
  }
  const bytes = new Uint8Array(length);
  if (start < endStart) bytes.set((yield { start, end: endStart }).subarray(0, length));
  bytes.set(end.subarray(Math.max(start - endStart, 0), -TAIL_BYTES), Math.max(endStart - start, 0));
  return { bytes, pagesEnd: start };
}

/** Roughly what the objects of each take on the heap. */
const HEAP_BYTES = { file: 800, group: 250, leaf: 800, notes: 800 };

/** All that a footer says but for its rows. The files of one writer mostly share one. */
interface Description {
  /** Its fields as they are stored, with a character for each byte. */
  readonly stored: string;
  readonly leafCount: number;
  readonly metadata: Metadata;
  readonly orders: readonly unknown[];
  readonly createdBy: string;
  /** With INT96 timestamps as nanoseconds. */
  readonly columns: readonly SchemaColumn[];
  /** Set if there are any of those. */
  readonly columnsWith: ((int96Unit: Int96Unit) => SchemaColumn[] | undefined) | undefined;
}

/** What has been decoded of one chunk. */
interface Notes {
  chunk?: Chunk;
  statistics?: ChunkStatistics;
  /** See `readSmallDictionary`. */
  dictionary?: string | false;
}

interface Indexed {
  readonly fields: Named<typeof FILE_METADATA>;
  readonly stored: string;
  readonly groups: readonly IndexedGroup[];
}

/** Makes objects of all but the row groups. Gives nothing of a footer that is malformed. */
async function indexFooter(bytes: Uint8Array, pace: Pace, signal: AbortSignal): Promise<Indexed> {
  const cursor = new ThriftCursor(bytes);
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const fields: Record<`field_${number}`, unknown> = {};
  const groups: IndexedGroup[] = [];
  let stored = "";
  try {
    for (let field = cursor.firstField(); field !== END; field = cursor.nextField(field)) {
      if (field === FILE_METADATA.rowGroups) {
        for (const _ of cursor.elements()) {
          groups.push(indexGroup(cursor, MAX_COLUMNS));
          if (pace.owesTurn()) await pace.giveTurn();
        }
        continue;
      }
      const start = cursor.offset;
      fields[`field_${field}`] = cursor.value();
      if (field !== FILE_METADATA.rows) stored += `${field}:${text.toString("latin1", start, cursor.offset)}`;
    }
    return { fields: named(FILE_METADATA, fields), stored, groups: groups.filter(({ rows }) => rows !== 0) };
  } catch {
    signal.throwIfAborted();
    return { fields: {}, stored: "", groups: [] };
  }
}

function describe(path: string, { fields, stored }: Indexed, like: Description | undefined): Description {
  if (stored === like?.stored) return like;
  const elements = asList(fields.schema).map((element) => named(SCHEMA_ELEMENT, element));
  const leafCount = total(elements, (element) => Number(element.physicalType !== undefined));
  if (leafCount > MAX_COLUMNS) {
    throw unreadable(
      path,
      `it has more than ${MAX_COLUMNS} columns and fields. Split it into narrower files`,
    );
  }
  const pairs = asList(fields.keyValues).map((pair) => named(KEY_VALUE, pair));
  const metadata = new Map(pairs.map(({ key, value }) => [asText(key) ?? "", asText(value) ?? ""]));
  const arrowHints = readArrowHints(metadata, leafCount);
  const columns = readSchema(elements, { int96Unit: () => "ns", arrowHints });
  if (!columns) throw damaged(path, "its footer is malformed");
  const orders = asList(fields.columnOrders);
  const hasInt96 = elements.some(({ physicalType }) => physicalType === PhysicalType.int96);
  return {
    stored,
    leafCount,
    metadata,
    orders: orders.length === leafCount ? orders : [],
    createdBy: asText(fields.createdBy) ?? "",
    columns: like && isDeepStrictEqual(like.columns, columns) ? like.columns : columns,
    columnsWith: hasInt96 ? schemaReader(elements, arrowHints) : undefined,
  };
}

function schemaReader(elements: SchemaElement[], arrowHints: ArrowHint[]): Description["columnsWith"] {
  return (int96Unit) => readSchema(elements, { int96Unit, arrowHints });
}

/** The footer of one version of a file. Nothing in it depends on a query. Row groups without rows are left out. */
export class FileFooter {
  /** Stands for it, and keeps nothing of it alive. */
  readonly id = Symbol();
  readonly path: string;
  readonly groups: readonly IndexedGroup[];
  /** Roughly what it takes, without its notes. */
  readonly heapBytes: number;
  /** Set while it is cached. Grants room for what has been decoded, to be kept for later queries. */
  takeRoom: ((bytes: number) => boolean) | undefined;
  readonly #stored: StoredFooter;
  readonly #description: Description;
  #columns: readonly SchemaColumn[];
  #notes: Map<number, Notes> | undefined;

  private constructor(path: string, stored: StoredFooter, indexed: Indexed, last?: FileFooter) {
    const like = last ? last.#description : undefined;
    const description = describe(path, indexed, like);
    this.path = path;
    this.groups = indexed.groups;
    this.#stored = stored;
    this.#description = description;
    this.#columns = description.columns;
    this.heapBytes =
      HEAP_BYTES.file +
      stored.bytes.length +
      total(this.groups, ({ entries }) => HEAP_BYTES.group + entries.byteLength) +
      (description === like ? 0 : 2 * description.stored.length + description.leafCount * HEAP_BYTES.leaf);
  }

  /** @param last a footer that it may be like */
  static async parse(
    path: string,
    stored: StoredFooter,
    { last, pace, signal }: { last: FileFooter | undefined; pace: Pace; signal: AbortSignal },
  ): Promise<FileFooter> {
    const indexed = await indexFooter(stored.bytes, pace, signal);
    const footer = new FileFooter(path, stored, indexed, last);
    // Some writers leave the file's own count at 0, but rows that no group holds are lost rows.
    if (!(total(footer.groups, ({ rows }) => rows) >= asCount(indexed.fields.rows)))
      throw damaged(path, "its footer is malformed");
    const columns: SchemaColumn[] = [];
    for (const column of footer.#columns) {
      columns.push(footer.#checked(column));
      if (pace.owesTurn()) await pace.giveTurn();
    }
    if (columns.some((column, place) => column !== footer.#columns[place])) footer.#columns = columns;
    return footer;
  }

  get metadata(): Metadata {
    return this.#description.metadata;
  }

  /** With INT96 timestamps as nanoseconds. */
  get columns(): readonly SchemaColumn[] {
    return this.#columns;
  }

  columnsWith(int96Unit: Int96Unit): readonly SchemaColumn[] {
    const columns = this.#description.columnsWith?.(int96Unit) ?? this.#columns;
    return this.#columns.map((own, place) => ("unsupported" in own ? own : columns[place]));
  }

  /** Their columns are stored in the same way, so one plan reads both. */
  isLike(other: FileFooter): boolean {
    return this.#columns === other.#columns || isDeepStrictEqual(this.#columns, other.#columns);
  }

  chunkOf(group: number, leaf: Leaf): Chunk {
    const notes = this.notesOf(group, leaf);
    notes.chunk ??= chunkIn(this.groups[group], leaf, this.#stored.pagesEnd);
    return notes.chunk;
  }

  statisticsOf(group: number, leaf: Leaf): ChunkStatistics {
    const notes = this.notesOf(group, leaf);
    if (notes.statistics) return notes.statistics;
    const { orders, createdBy } = this.#description;
    const entry = this.groups[group].entries.subarray(leaf.chunk * Entry.length);
    const place = entry[Entry.statistics];
    const stored = Number.isNaN(place) ? undefined : parseStruct(this.#stored.bytes.subarray(place));
    const provenance = { order: orders[leaf.chunk], createdBy };
    const statistics = readStatistics(stored?.struct ?? {}, entry[Entry.rows], leaf, provenance);
    if (this.takeRoom?.(stored?.length ?? 0)) notes.statistics = statistics;
    return statistics;
  }

  /** They are kept if there is room. */
  notesOf(group: number, { chunk }: Leaf): Notes {
    const key = group * this.#description.leafCount + chunk;
    let notes = this.#notes?.get(key);
    if (notes) return notes;
    notes = {};
    if (this.takeRoom?.(HEAP_BYTES.notes)) this.#notes = (this.#notes ?? new Map()).set(key, notes);
    return notes;
  }

  #checked(column: SchemaColumn): SchemaColumn {
    for (const leaf of "leaves" in column ? column.leaves : []) {
      for (const group of this.groups) {
        const unsupported = group.unsupported?.get(leaf.chunk);
        if (unsupported) return { name: column.name, unsupported };
        if (!isSound(group, leaf, this.#stored.pagesEnd))
          throw damaged(this.path, `its footer misdescribes column "${leaf.path}"`);
      }
    }
    return column;
  }
}
