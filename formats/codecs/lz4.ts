import type { Extent } from "../../memory/free-list.ts";
import { type Extension, extensionOf } from "../../runtime/extension.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { CompressBlock } from "./lz4-compressor.ts";

const LZ4: Extension<CompressBlock> = { name: "lz4" };

/** Must come before the first job that compresses. Decoding is a kernel, and needs nothing. */
export async function installLz4(scope: TaskScope): Promise<void> {
  const { source } = await importLazily(() => import("../../generated/lz4.ts"));
  scope.install({ name: LZ4.name, source });
}

/** Writes one block. Gives its length, or undefined if it has no match or does not fit. */
export function lz4Compress(machine: Machine, from: Extent, to: Extent): number | undefined {
  const compress = extensionOf(machine, LZ4);
  const length = compress(machine.bytes(from.address, from.size), machine.bytes(to.address, to.size));
  // A typed array drops writes past its end, so a block that is too long has done no harm.
  return length > 0 && length <= to.size ? length : undefined;
}

/** The bytes written, or undefined if the block is damaged or cut short, or they do not fit. */
export function lz4Decompress(machine: Machine, from: Extent, to: Extent): number | undefined {
  const length = machine.kernels.lz4DecodeBlock(to.address, to.size, from.address, from.size);
  return length < 0 ? undefined : length;
}
