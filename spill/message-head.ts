import type { Storage } from "../columns/storage.ts";
import { batchHeadBytes } from "../formats/arrow/encode-batch.ts";
import { BYTES } from "../kernels/layout/storage.ts";
import type { Extent } from "../memory/free-list.ts";
import { total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";

/** The padding at the end of a message's head, which other Arrow readers pass over. */
export const CHECKSUM_BYTES = 4;

/** Every batch of a stream has a head of the same size, so a reader knows how much to read first. */
export function headBytesFor(storages: readonly Storage[]): number {
  const buffers = total(storages, (storage) => (storage === BYTES ? 3 : 2));
  return batchHeadBytes({ nodes: storages.length, buffers, spareBytes: CHECKSUM_BYTES });
}

/** Puts the checksum of a whole message and its position in its head. Says whether it was there already. */
export function stampChecksum(
  machine: Machine,
  message: Extent,
  headBytes: number,
  position: number,
): boolean {
  const place = message.address + headBytes - CHECKSUM_BYTES;
  const found = machine.getU32(place);
  machine.setU32(place, 0);
  machine.setU32(place, machine.kernels.spillChecksum(message.address, message.size, position));
  return machine.getU32(place) === found;
}
