import { zlib } from "./node-zlib.ts";
import { decodeInto, moveOutput, SPARE_OUTPUT_BYTES } from "./zlib-output.ts";
import type { ZstdLibrary } from "./zstd-frames.ts";

/** What node:zlib gained in Node 22.15, and the types for Node 20 lack. */
interface ZstdZlib {
  readonly constants: { readonly ZSTD_c_compressionLevel: number; readonly ZSTD_d_windowLogMax: number };
  zstdCompressSync(input: Uint8Array, options: object): Uint8Array;
  zstdDecompressSync(input: Uint8Array, options: object): Uint8Array;
}

/** The format's largest window, which zlib refuses unless it is asked. */
const WINDOW_LOG_MAX = 31;

function libraryOf(zlib: ZstdZlib): ZstdLibrary {
  return {
    compress(from, to, level) {
      const params = { [zlib.constants.ZSTD_c_compressionLevel]: level };
      return moveOutput(
        zlib.zstdCompressSync(from, { params, chunkSize: from.length + SPARE_OUTPUT_BYTES }),
        to,
      );
    },
    decompress({ bytes, maxContentBytes }, to) {
      const params = { [zlib.constants.ZSTD_d_windowLogMax]: WINDOW_LOG_MAX };
      return decodeInto(to.subarray(0, maxContentBytes), (limits) =>
        zlib.zstdDecompressSync(bytes, { ...limits, params }),
      );
    },
  };
}

export function nativeZstd(): ZstdLibrary | undefined {
  const library: object = zlib();
  return "zstdCompressSync" in library ? libraryOf(library as ZstdZlib) : undefined;
}
