// The entry of the script that stands in where node:zlib has no zstd. Both uses share its one copy of the binding.
import start from "zstd-codec/lib/zstd-codec-binding-wasm.js";

export { load } from "../codecs/zstd-wasm.ts";

type Sink = (piece: Uint8Array) => void;

/** The part of the binding that makes one frame of many pieces. */
export interface ZstdEncoder {
  ZstdCompressStreamBinding: new () => {
    begin(level: number): boolean;
    transform(piece: Uint8Array, sink: Sink): boolean;
    end(sink: Sink): boolean;
    delete(): void;
  };
}

export function loadEncoder(): Promise<ZstdEncoder> {
  return new Promise((resolve, reject) => {
    const binding: object = start({
      print() {},
      printErr() {},
      onAbort: reject,
      // The binding has a `then` of its own, so a promise cannot be given the whole of it.
      onRuntimeInitialized: () =>
        queueMicrotask(() =>
          resolve({ ZstdCompressStreamBinding: (binding as ZstdEncoder).ZstdCompressStreamBinding }),
        ),
    });
  });
}
