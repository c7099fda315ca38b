import { isDeepStrictEqual } from "node:util";
import { MAX_COLUMNS } from "../../columns/limits.ts";
import type { Metadata } from "../../columns/types.ts";
import { total } from "../../memory/sizes.ts";
import type { Pace } from "../../runtime/turns.ts";
import type { ArrowHint } from "./arrow-hints.ts";
import { readArrowHints } from "./arrow-hints.ts";
import { type Chunk, chunkIn, isSound } from "./chunk.ts";
import { PhysicalType } from "./enums.ts";
import { damaged, unreadable } from "./errors.ts";
import { Entry, type IndexedGroup, indexGroup } from "./group-index.ts";
import { type Int96Unit, type Leaf, readSchema, type SchemaColumn } from "./schema.ts";
import type { SchemaElement } from "./schema-tree.ts";
import { readStatistics, type Statistics } from "./statistics.ts";
import type { StoredFooter } from "./stored-footer.ts";
import { FILE_METADATA, KEY_VALUE, SCHEMA_ELEMENT } from "./structs.ts";
import { asCount, asList, asText, type Named, named, parseStruct } from "./thrift.ts";
import { END, ThriftCursor } from "./thrift-cursor.ts";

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
  statistics?: Statistics;
  /** See `readSmallDictionaries`. */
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

  statisticsOf(group: number, leaf: Leaf): Statistics {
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
