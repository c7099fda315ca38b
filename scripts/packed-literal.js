import { brotliCompressSync, constants } from "node:zlib";

const PIECE = /.{1,60000}/gs;
const OPTIONS = { params: { [constants.BROTLI_PARAM_QUALITY]: 9 } };

/**
 * An expression that gives these bytes as a Buffer. V8 takes longer to scan them as text than zlib takes to unpack them.
 * It would scan one literal of over 256 KiB into a buffer of 1 MiB, and once that is freed, glibc lets every thread keep
 * twice as much unused.
 */
export function packedLiteral(bytes) {
  const pieces = brotliCompressSync(bytes, OPTIONS).toString("base64").match(PIECE);
  const packed = `Buffer.from(${JSON.stringify(pieces)}.join(""), "base64")`;
  return `process.getBuiltinModule("node:zlib").brotliDecompressSync(${packed})`;
}
