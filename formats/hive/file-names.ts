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
