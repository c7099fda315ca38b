// The entry of the script that stands in where node:zlib has no zstd. Both uses share its one copy of the binding.
import type { Binding } from "zstd-codec/lib/zstd-codec-binding-wasm.js";
import { startBinding } from "../../codecs/zstd-wasm.ts";

export { load } from "../../codecs/zstd-wasm.ts";

/** The part of the binding that makes one frame of many pieces. */
export type ZstdEncoder = Pick<Binding, "ZstdCompressStreamBinding">;

export function loadEncoder(): Promise<ZstdEncoder> {
  return startBinding(({ ZstdCompressStreamBinding }) => ({ ZstdCompressStreamBinding }));
}
