import type { Dictionary } from "../columns/dictionary.ts";
import type { StoredDictionary } from "../columns/selection.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { Block } from "../memory/block.ts";
import type { OperatorContext } from "./operator.ts";

/** A block that the operator counted in its `minimumBytes`. */
export function takeFromMinimum({ reservation }: Pick<OperatorContext, "reservation">, bytes: number): Block {
  const block = reservation.tryTake(bytes);
  if (block === undefined) throw new SpillwayError("INTERNAL", "An operator's minimum was too small.");
  return block;
}

export function storeDictionary(context: OperatorContext, dictionary: Dictionary): StoredDictionary {
  const block = takeFromMinimum(context, dictionary.batchBytes);
  dictionary.store(context.scope.machine, block);
  return { batch: block.address, longestEntry: dictionary.longestEntry };
}
