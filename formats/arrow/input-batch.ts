import type { Machine } from "../../runtime/machine.ts";
import type { IpcColumn } from "./array-format.ts";
import { arrayInBody, bodyInPool, type InputArray, type ReadBody } from "./input-array.ts";
import { type LocatedBatch, locateMessage } from "./locate-arrays.ts";
import type { BatchMessage } from "./message.ts";
import { type UnpackedBody, withUnpackedBody } from "./unpack.ts";
import { checkBounds } from "./validate.ts";

/** As the arrays of a `LocatedBatch`. Their bounds have been checked, and their contents are checked on import. */
export type InputArrays = readonly (InputArray | undefined)[];

export function inputsOf({ batch, arrays }: LocatedBatch, readBody: ReadBody): InputArrays {
  checkBounds(batch, arrays);
  return arrays.map((array) => array && arrayInBody(array, readBody));
}

export function unpackedInputsOf(
  machine: Machine,
  batch: BatchMessage,
  columns: readonly IpcColumn[],
  body: UnpackedBody,
): InputArrays {
  return inputsOf(locateMessage(withUnpackedBody(batch, body), columns), bodyInPool(machine, body.address));
}
