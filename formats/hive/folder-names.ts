import { isUtf8 } from "node:buffer";
import { dirname, normalize, sep } from "node:path";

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

export function parseFolderName(folder: string): KeyFolder | undefined {
  const at = folder.indexOf("=");
  return at > 0 ? { name: decodeText(folder.slice(0, at)), spelling: folder.slice(at + 1) } : undefined;
}

/** Those that a file lies in, from the outermost. */
export function keyFoldersOf(path: string): KeyFolder[] {
  return dirname(normalize(path))
    .split(sep)
    .flatMap((folder) => parseFolderName(folder) ?? []);
}
