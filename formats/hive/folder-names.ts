// The names of Hive-style `key=value` folders, and the record of the keys' types that is kept in each file that is
// written.

import { isUtf8 } from "node:buffer";
import { dirname, normalize, sep } from "node:path";
import { exactTypeName, parseType } from "../../columns/type-names.ts";
import type { Member, Metadata } from "../../columns/types.ts";

/** Hive's name for null, which Spark, pyarrow and DuckDB know too. */
export const NULL_NAME = "__HIVE_DEFAULT_PARTITION__";
/** The most that common file systems take for one name. */
export const MOST_NAME_BYTES = 255;

/** What a reader would take for null, and the trailing dot that Windows drops. */
const MISREAD = new RegExp(`^(?=${NULL_NAME}$|null$).|\\.$`, "gi");
/** What means something in a path or a glob, on any system. */
const UNSAFE = /[^\w .\-\u{a0}-\u{10ffff}]/gu;

/** One `key=value` folder of a path. */
export interface KeyFolder {
  readonly name: string;
  /** Still percent-encoded, since that tells null from the text that spells it. */
  readonly spelling: string;
}

function percentCodes(text: string): string {
  return Buffer.from(text).toString("hex").toUpperCase().replaceAll(/../g, "%$&");
}

/** DuckDB does not decode a key's name, so little of it is encoded. pyarrow passes over one that begins with `_` or `.`. */
export function spellKey(name: string): string {
  return name.replaceAll(UNSAFE, percentCodes).replace(/^[_.]/, percentCodes);
}

/** Leaves only characters that mean nothing in a path, so no value can lead out of the folder. */
export function folderName(key: string, value: string | null): string {
  if (value === null) return `${key}=${NULL_NAME}`;
  const ascii = `${key}=${value.replaceAll(/[^\w.-]/gu, percentCodes).replaceAll(MISREAD, percentCodes)}`;
  if (Buffer.byteLength(ascii) <= MOST_NAME_BYTES) return ascii;
  // Encoding triples the length of text beyond ASCII, which readers take as it is too.
  return `${key}=${value.replaceAll(UNSAFE, percentCodes).replace(/[ .]$/, percentCodes)}`;
}

/** The same key and value in a name that no other has, even where names ignore case or Unicode's forms. */
export function caselessName(name: string): string {
  const start = name.indexOf("=") + 1;
  const encode = (found: string): string => (found.length === 3 ? found : percentCodes(found));
  if (name.slice(start) === NULL_NAME) return name;
  return name.slice(0, start) + name.slice(start).replaceAll(/%[\da-fA-F]{2}|[\p{L}\p{M}]/gu, encode);
}

export function decodeBytes(spelling: string): Buffer {
  const byteOf = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  const encoded = Buffer.from(spelling).toString("latin1");
  return Buffer.from(encoded.replaceAll(/%([\da-f]{2})/gi, byteOf), "latin1");
}

/** A name whose codes are not UTF-8, such as `100%ff`, was never encoded. */
export function decodeText(spelling: string): string {
  const bytes = decodeBytes(spelling);
  return isUtf8(bytes) ? bytes.toString() : spelling;
}

function parseFolderName(folder: string): KeyFolder | undefined {
  const at = folder.indexOf("=");
  return at > 0 ? { name: decodeText(folder.slice(0, at)), spelling: folder.slice(at + 1) } : undefined;
}

/** Those that a file lies in, from the outermost. */
export function keyFoldersOf(path: string): KeyFolder[] {
  return dirname(normalize(path))
    .split(sep)
    .flatMap((folder) => parseFolderName(folder) ?? []);
}

/** All that a result with no rows holds: its columns, as an Arrow file. Other readers see an empty folder. */
export const NO_ROWS_FILE = "_no_rows";

/** Of the hidden folder beside a partitioned result, in which it is replaced. */
export const SWAP_SUFFIX = ".spillway-swap";

/** What writers and desktops leave beside data, though their names are not hidden. */
const BYPRODUCT = /\.crc$|_\$folder\$$|\._COPYING_$|^~\$|^(Thumbs\.db|desktop\.ini)$/;

export function isKeyFolder(name: string): boolean {
  return name.indexOf("=") > 0;
}

/** Whether folders and wildcards pass over it, as Hadoop's readers do. */
export function isHidden(name: string, isFolder: boolean): boolean {
  return isFolder ? /^[._]/.test(name) && !isKeyFolder(name) : /^[._]/.test(name) || BYPRODUCT.test(name);
}

const METADATA_KEY = "spillway.partitions";
/** Spark writes no metadata of ours, but does write its schema, in which a column may have some. */
const SPARK_SCHEMA_KEY = "org.apache.spark.sql.parquet.row.metadata";
const LAYOUT = 2;

/** A column that was left out of a file, since its folders hold the value. */
export interface RecordedKey extends Member {
  /** Among all the columns of the result, from 0. */
  readonly place: number;
}

interface StoredKey {
  readonly name: string;
  readonly type: string;
  readonly timezone?: string | undefined;
  readonly place: number;
}

export function recordKeys(recorded: readonly RecordedKey[]): Metadata {
  const keys = recorded.map(({ name, type, place }): StoredKey => {
    const timezone = type.kind === "timestamp" ? type.timezone : undefined;
    return { name, type: exactTypeName(type), timezone, place };
  });
  return new Map([[METADATA_KEY, JSON.stringify({ layout: LAYOUT, keys })]]);
}

function restoreKey({ name, type, timezone, place }: StoredKey): RecordedKey {
  const parsed = parseType(type);
  const isZoned = parsed.kind === "timestamp" && typeof timezone === "string";
  return { name: String(name), type: isZoned ? { timezone, ...parsed } : parsed, place: Number(place) };
}

export function recordedKeys(metadata: Metadata | undefined): RecordedKey[] {
  const schema = metadata?.get(SPARK_SCHEMA_KEY);
  try {
    const text = schema?.includes(METADATA_KEY)
      ? JSON.parse(schema).fields[0].metadata[METADATA_KEY]
      : metadata?.get(METADATA_KEY);
    if (text === undefined) return [];
    return (JSON.parse(text).keys as StoredKey[]).map(restoreKey);
  } catch {
    // The folders still hold every value, and are then typed as another tool's are.
    return [];
  }
}
