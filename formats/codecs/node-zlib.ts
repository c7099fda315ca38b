/** Few queries need it, and loading it adds a millisecond to the start of every thread. */
export function zlib(): typeof import("node:zlib") {
  return process.getBuiltinModule("node:zlib");
}
