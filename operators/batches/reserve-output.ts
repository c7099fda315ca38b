import type { Block } from "../../memory/block.ts";
import type { OperatorContext } from "../operator.ts";

/** Growth, which the consumer can adopt, or else a block of the minimum. */
export async function reserveOutput(
  { reservation, scope }: OperatorContext,
  bytes: number,
  purpose: string,
): Promise<Block> {
  const block = reservation.tryReserve(bytes) ?? (await reservation.reserve(bytes, purpose));
  scope.signal.throwIfAborted();
  return block;
}
