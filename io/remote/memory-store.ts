import type { ByteRange } from "../../formats/file-bytes.ts";
import type { Pieces } from "../../formats/text/pieces.ts";
import type { SpillSpace } from "../../spill/spill-space.ts";
import type { ReadableStore } from "../store.ts";
import { remoteFile } from "./remote-file.ts";

/** The caller's bytes as one file. Workers cannot see the heap, so they are staged as a server's would be. */
export function memoryStore(bytes: Uint8Array, spillSpace: SpillSpace): ReadableStore {
  const all = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  async function* download({ start, end }: ByteRange): Pieces {
    yield all.subarray(0, 0);
    yield all.subarray(start, end);
  }
  return {
    isLocal: () => false,
    open: async (scope, path) =>
      remoteFile(scope, spillSpace, bytes, () => ({
        path,
        size: all.length,
        hasRanges: true,
        stamp: undefined,
        download,
      })),
  };
}
