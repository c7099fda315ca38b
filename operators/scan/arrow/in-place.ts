// Importing on the calling thread, for input that only it can see.

import type { Batch } from "../../../columns/batch.ts";
import type { DictionaryUpdate } from "../../../formats/arrow/import-dictionary.ts";
import type { InputArray } from "../../../formats/arrow/input-array.ts";
import { asInputError } from "../../../formats/arrow/malformed.ts";
import { type PackedBody, type UnpackedBody, unpackBody } from "../../../formats/arrow/unpack.ts";
import type { Block } from "../../../memory/block.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { blockSize } from "../../../memory/sizes.ts";
import { defineJob } from "../../../runtime/job.ts";
import { ownTurn } from "../../../runtime/turns.ts";
import type { OperatorContext } from "../../operator.ts";
import { fedBy, reserveBatch } from "../caller/fed-scan.ts";
import { Importer, importBytes, type Reserving, workspaceBytes } from "./importer.ts";
import type { ArrowRead, Reading } from "./scan.ts";

interface Unpacking {
  readonly label: string;
  readonly packed: PackedBody;
  /** Its address. */
  readonly body: number;
  readonly output: Extent;
}

export const unpackArrowBody = defineJob(
  "unpackArrowBody",
  (machine, { label, packed, body, output }: Unpacking): UnpackedBody => {
    try {
      return unpackBody(machine, packed, body, output);
    } catch (thrown) {
      throw asInputError(label, thrown);
    }
  },
);

export class InPlaceImport {
  readonly context: OperatorContext;
  readonly importer: Importer;

  constructor(context: OperatorContext, importer: Importer) {
    this.context = context;
    this.importer = importer;
  }

  setDictionary(update: DictionaryUpdate): Promise<void> {
    return this.#reserving(this.importer.setDictionary(update));
  }

  /** Cuts one record batch into pool batches. */
  async *batchesOf(arrays: readonly InputArray[], rows: number): AsyncIterable<Batch> {
    const { context, importer } = this;
    for (let row = 0; row < rows; ) {
      row += await this.#reserving(importer.add(arrays, row, rows));
      const block = await reserveBatch(context, importer.pending?.bytes ?? 0);
      yield { block, rows: await this.#inTurn(() => importer.build(block)) };
    }
  }

  async #reserving<Result>(work: Reserving<Result>): Promise<Result> {
    const { scope, reservation } = this.context;
    scope.signal.throwIfAborted();
    let step = work.next();
    while (!step.done) {
      const { bytes, purpose, outlook } = step.value;
      const block = await reservation.reserve(bytes, purpose, outlook);
      step = await this.#inTurn(() => work.next(block));
    }
    return step.value;
  }

  /** Lets the event loop turn first, and makes sure that the query still owns its blocks. */
  #inTurn<Result>(work: () => Result): Promise<Result> {
    return this.context.scope.track(() => ownTurn().then(work));
  }
}

/** @param inputBlocks how many blocks of the minimum the input itself passes through */
export function readInPlace(
  { specFor }: ArrowRead,
  inputBlocks: number,
  batchesOf: (inPlace: InPlaceImport) => AsyncIterable<Batch>,
): Reading {
  return {
    minimumBytes: (sizing) => importBytes(specFor(sizing)) + inputBlocks * blockSize(sizing.batchBytes),
    ...fedBy(async function* (context) {
      const spec = specFor(context.sizing);
      const workspace = await context.reservation.reserve(workspaceBytes(spec), "converting the input");
      // It gives back the very blocks that it was given.
      const importer = new Importer(context.scope.machine, spec, workspace, (block) =>
        (block as Block).release(),
      );
      for await (const batch of batchesOf(new InPlaceImport(context, importer))) {
        yield batch;
        if (importer.rowsLeft <= 0) return;
      }
    }),
  };
}
