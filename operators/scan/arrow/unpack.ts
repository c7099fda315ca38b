import { type PackedBody, type UnpackedBody, unpackingBytes } from "../../../formats/ipc/unpack.ts";
import { unpackArrowBody } from "./file-jobs.ts";
import type { ArrowRead } from "./scan.ts";

export const PACKED_PURPOSE =
  "a whole compressed record batch (smaller batches, or fewer columns, need less)";

/** Unpacks a body that lies in the pool, at `body`, in place of the one before. */
export async function unpack(
  { context: { scope }, memory }: ArrowRead,
  label: string,
  packed: PackedBody,
  body: number,
): Promise<UnpackedBody> {
  const bytes = unpackingBytes(scope.machine, packed, body);
  const output = await memory.reserveBody(Math.max(bytes, 1), PACKED_PURPOSE);
  return scope.run(unpackArrowBody, { label, packed, body, output });
}
