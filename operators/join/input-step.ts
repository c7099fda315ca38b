// The step by which an input's rows enter a join. It measures their integer keys and their longest values. On a side
// that gives unpaired rows it adds the marks, which say whether each has matched. They are a last column, and cost no
// copy: the step's batch is a header over the columns of its input.

import { headerBytes, readColumn, SCATTERED_BATCH, writeColumn, writeHeader } from "../../columns/batch.ts";
import { arrayBytes, blockSize, pieceSize } from "../../memory/sizes.ts";
import type { Part } from "../../runtime/pipeline.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../runtime/task.ts";
import { noteLongestValues } from "../batches.ts";
import { isIntegerKey, KEY_RANGE_BYTES } from "./keys.ts";
import type { JoinMemory } from "./memory.ts";
import type { JoinSide, SideShape } from "./shape.ts";

interface InputSpec {
  readonly shape: SideShape;
  /** The address of the keys' ranges, if they are wanted. */
  readonly ranges: number | undefined;
  /** Unset if no row can come to be spilled. */
  readonly longestValues: readonly number[] | undefined;
}

export function inputStepBytes({ storages, unpaired }: Omit<SideShape, "keys">, rows: number): number {
  return blockSize(unpaired ? pieceSize(headerBytes(storages.length)) + arrayBytes(rows, 1) : 0);
}

function withMarks(
  { machine, work: { address } }: PartContext,
  batch: number,
  rows: number,
  columns: number,
): number {
  const values = address + pieceSize(headerBytes(columns));
  for (let column = 0; column < columns - 1; column++)
    writeColumn(machine, address, column, readColumn(machine, batch, column));
  writeColumn(machine, address, columns - 1, { validity: 0, offsets: 0, values });
  writeHeader(machine, address, { rows, columnCount: columns, bytes: SCATTERED_BATCH });
  machine.kernels.fillBytes(values, 0, rows);
  return address;
}

export function open(
  context: PartContext,
  { shape, ranges, longestValues }: InputSpec,
  next: Consumer,
): Consumer {
  const { machine } = context;
  const { storages, keys, unpaired } = shape;
  const longest = longestValues && [...longestValues];
  return {
    *push(batch, rows): Work {
      if (longest && noteLongestValues(machine, batch, rows, storages, longest))
        yield* context.wait([...longest]);
      for (let key = 0; ranges && key < keys.length; key++) {
        if (!isIntegerKey(keys[key])) continue;
        const { validity, values } = readColumn(machine, batch, keys[key].column);
        machine.kernels.widenKeyRange(
          ranges + key * KEY_RANGE_BYTES,
          values,
          keys[key].storage,
          validity,
          rows,
        );
      }
      yield* next.push(unpaired ? withMarks(context, batch, rows, storages.length) : batch, rows);
    },
  };
}

export const inputStep: PartCode<InputSpec> = { name: "join input", open };

export function inputStepOf(
  memory: JoinMemory,
  side: JoinSide,
  use: { mayBuild: boolean; maySpill: boolean },
): Part {
  const [shape, ranges] = [memory.shape[side], memory.ranges[side]];
  if (!use.mayBuild) ranges.allowAny();
  return {
    code: inputStep,
    reservation: memory.reservation,
    workBytes: inputStepBytes(shape, memory.sizes.batchRows),
    spec: (): InputSpec => ({
      shape,
      ranges: use.mayBuild ? ranges.address : undefined,
      longestValues: use.maySpill ? [...memory.longestValues[side]] : undefined,
    }),
    answer: (lengths: readonly number[], task) => memory.widen(side, lengths, task),
  };
}
