import type { ByteRange } from "../../formats/file-bytes.ts";
import type { Pieces } from "../../formats/text/pieces.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { SpillSpace } from "../../spill/spill-space.ts";
import type { ReadableStore } from "../store.ts";
import type { RemoteObject } from "./remote-file.ts";
import { remoteFile } from "./remote-file.ts";

/**
 * The caller's bytes as one file. Workers cannot see the heap, so they are staged as a server's would be. Chunks are
 * as a server without ranges.
 *
 * @param identity is the same for every attempt at a query
 */
export function memoryStore(
  spillSpace: SpillSpace,
  identity: unknown,
  content: Uint8Array | ((scope: TaskScope) => AsyncIterable<Uint8Array>),
): ReadableStore {
  const bufferOf = ({ buffer, byteOffset, length }: Uint8Array): Buffer =>
    Buffer.from(buffer, byteOffset, length);
  function objectOf(scope: TaskScope, path: string): RemoteObject {
    const hasRanges = typeof content !== "function";
    const object = {
      path,
      size: hasRanges ? content.length : Infinity,
      hasRanges,
      stamp: undefined,
      async *download({ start, end }: ByteRange): Pieces {
        if (hasRanges) return yield bufferOf(content).subarray(start, end);
        let size = 0;
        for await (const chunk of content(scope)) {
          size += chunk.length;
          yield bufferOf(chunk);
        }
        object.size = size;
      },
    };
    return object;
  }
  return {
    isLocal: () => false,
    open: async (scope, path) => remoteFile(scope, spillSpace, identity, () => objectOf(scope, path)),
  };
}
