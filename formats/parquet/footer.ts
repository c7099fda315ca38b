import { MAX_COLUMNS } from "../../columns/limits.ts";
import type { DataType, Metadata } from "../../columns/types.ts";
import { total } from "../../memory/sizes.ts";
import { forEachPaced, ownTurn } from "../../runtime/turns.ts";
import { readArrowHints } from "./arrow-hints.ts";
import { type Chunk, chunkIn, isSound } from "./chunk.ts";
import { damaged, unreadable } from "./file.ts";
import { Entry, type IndexedGroup, indexGroup } from "./group-index.ts";
import { type Int96Unit, type Leaf, type Part, readSchema, type SchemaColumn } from "./schema.ts";
import { type Provenance, readStatistics, type Statistics } from "./statistics.ts";
import type { StoredFooter } from "./stored-footer.ts";
import { FILE_METADATA, KEY_VALUE, SCHEMA_ELEMENT } from "./structs.ts";
import { asCount, asList, asText, type Named, named, parseStruct } from "./thrift.ts";
import { END, ThriftCursor } from "./thrift-cursor.ts";

/** What the footer says of it in a row group is decoded when it is asked for. */
export interface StoredLeaf extends Leaf {
  chunkOf(group: number): Chunk;
  /** Only for a leaf that is a whole column. */
  statisticsOf(group: number): Statistics;
}

export interface ReadableColumn {
  readonly name: string;
  readonly type: DataType;
  readonly root: Part;
  readonly leaves: readonly StoredLeaf[];
}

export type FileColumn = ReadableColumn | { readonly name: string; readonly unsupported: string };

/** Row groups without rows are left out. */
export interface Footer {
  readonly groupRows: readonly number[];
  readonly columns: readonly FileColumn[];
  readonly metadata: Metadata;
}

interface IndexedFooter extends StoredFooter {
  readonly groups: readonly IndexedGroup[];
}

/** Makes objects of all but the row groups. Gives nothing of a footer that is malformed. */
async function indexFooter(
  bytes: Uint8Array,
  signal: AbortSignal,
): Promise<{ metadata: Named<typeof FILE_METADATA>; groups: IndexedGroup[] }> {
  const cursor = new ThriftCursor(bytes);
  const metadata: Record<`field_${number}`, unknown> = {};
  const groups: IndexedGroup[] = [];
  try {
    for (let field = cursor.firstField(); field !== END; field = cursor.nextField(field)) {
      if (field !== FILE_METADATA.rowGroups) metadata[`field_${field}`] = cursor.value();
      else await forEachPaced(cursor.elements(), signal, () => groups.push(indexGroup(cursor, MAX_COLUMNS)));
    }
    return { metadata: named(FILE_METADATA, metadata), groups: groups.filter(({ rows }) => rows !== 0) };
  } catch {
    signal.throwIfAborted();
    return { metadata: {}, groups: [] };
  }
}

function storedLeaf(
  { bytes, groups, pagesEnd }: IndexedFooter,
  leaf: Leaf,
  provenance: Provenance,
): StoredLeaf {
  return {
    ...leaf,
    chunkOf: (group) => chunkIn(groups[group], leaf, pagesEnd),
    statisticsOf(group) {
      const entry = groups[group].entries.subarray(leaf.chunk * Entry.length);
      const place = entry[Entry.statistics];
      const stored = Number.isNaN(place) ? undefined : parseStruct(bytes.subarray(place));
      return readStatistics(stored?.struct ?? {}, entry[Entry.rows], leaf, provenance);
    },
  };
}

function readColumn(
  footer: IndexedFooter,
  column: SchemaColumn,
  provenanceOf: (leaf: Leaf) => Provenance,
): FileColumn {
  if ("unsupported" in column) return column;
  for (const leaf of column.leaves) {
    for (const group of footer.groups) {
      const unsupported = group.unsupported?.get(leaf.chunk);
      if (unsupported) return { name: column.name, unsupported };
      if (!isSound(group, leaf, footer.pagesEnd))
        throw damaged(footer.path, `its footer misdescribes column "${leaf.path}"`);
    }
  }
  return { ...column, leaves: column.leaves.map((leaf) => storedLeaf(footer, leaf, provenanceOf(leaf))) };
}

export async function parseFooter(
  stored: StoredFooter,
  int96Unit: Int96Unit,
  signal: AbortSignal,
): Promise<Footer> {
  const { path } = stored;
  // The reads of many queries end in one turn of the event loop.
  await ownTurn();
  const { metadata, groups } = await indexFooter(stored.bytes, signal);
  const elements = asList(metadata.schema).map((element) => named(SCHEMA_ELEMENT, element));
  const leafCount = total(elements, (element) => Number(element.physicalType !== undefined));
  if (leafCount > MAX_COLUMNS) {
    throw unreadable(
      path,
      `it has more than ${MAX_COLUMNS} columns and fields. Split it into narrower files`,
    );
  }
  const pairs = asList(metadata.keyValues).map((pair) => named(KEY_VALUE, pair));
  const keyValues = new Map(pairs.map(({ key, value }) => [asText(key) ?? "", asText(value) ?? ""]));
  const schema = readSchema(elements, {
    int96Unit,
    arrowHints: readArrowHints(keyValues, leafCount),
  });
  const groupRows = groups.map(({ rows }) => rows);
  // Some writers leave the file's own count at 0, but rows that no group holds are lost rows.
  if (!schema || !(total(groupRows, (rows) => rows) >= asCount(metadata.rows))) {
    throw damaged(path, "its footer is malformed");
  }
  const orders = asList(metadata.columnOrders);
  const createdBy = asText(metadata.createdBy) ?? "";
  const provenanceOf = ({ chunk }: Leaf): Provenance => ({
    order: orders.length === leafCount ? orders[chunk] : undefined,
    createdBy,
  });
  const columns: FileColumn[] = [];
  const indexed = { ...stored, groups };
  await forEachPaced(schema, signal, (column) => columns.push(readColumn(indexed, column, provenanceOf)));
  return { groupRows, columns, metadata: keyValues };
}
