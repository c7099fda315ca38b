// Reads Arrow IPC from the caller's bytes or stream.

import type { Batch } from "../../../columns/batch.ts";
import { formatBytes } from "../../../errors/messages.ts";
import type { ArrowSchema, IpcColumn } from "../../../formats/arrow/array-format.ts";
import { selectColumns } from "../../../formats/arrow/arrow-types.ts";
import { type DecodedMessage, IpcDecoder } from "../../../formats/arrow/decode-message.ts";
import { decodeSchema } from "../../../formats/arrow/decode-schema.ts";
import { inputsOf, unpackedInputsOf } from "../../../formats/arrow/file-messages.ts";
import {
  bodyInPool,
  checkNullsInPieces,
  packedBodyOf,
  unpackingBytes,
} from "../../../formats/arrow/input-array.ts";
import {
  asInputError,
  checkAfterEnd,
  cutShort,
  FILE_MAGIC,
  isFileMagic,
  MalformedIpc,
  PREFIX_BYTES,
  readFrame,
  viewOf,
} from "../../../formats/arrow/message.ts";
import type { Block } from "../../../memory/free-list.ts";
import { LARGEST_LIMIT } from "../../../memory/shared-memory.ts";
import type { OperatorContext } from "../../operator.ts";
import { CallerBytes, type InputKind, openCallerInput, toChunks } from "../caller/input.ts";
import type { SourceOpener } from "../source.ts";
import {
  type ArrowRead,
  arrowSource,
  type InPlaceImport,
  packedBodyNeed,
  readInPlace,
  unpackArrowBody,
} from "./scan.ts";

/** Brings one message at a time into the pool, whole, since its columns come one after another. */
class MessageBuffer {
  readonly #context: OperatorContext;
  readonly #input: CallerBytes;
  readonly #decoder: IpcDecoder;
  #block: Block;

  constructor(context: OperatorContext, input: CallerBytes, columns: readonly IpcColumn[], block: Block) {
    this.#context = context;
    this.#input = input;
    // Importing checks all that it reads.
    this.#decoder = new IpcDecoder(context.scope.machine, columns, { validate: false });
    this.#block = block;
  }

  /** `undefined` if the input ends between messages. The message before is overwritten. */
  async next(): Promise<Exclude<DecodedMessage, { kind: "incomplete" }> | undefined> {
    const { scope } = this.#context;
    let filled = 0;
    for (;;) {
      scope.signal.throwIfAborted();
      const decoded = this.#decoder.decode(this.#block.address, filled);
      if (decoded.kind !== "incomplete") return decoded;
      if (decoded.bytes > this.#block.size) await this.#grow(decoded.bytes, filled);
      while (filled < decoded.bytes) {
        if (!this.#input.hasBytes && !(await this.#context.waitForCaller(this.#input.more()))) {
          if (filled > 0) throw cutShort();
          return undefined;
        }
        scope.signal.throwIfAborted();
        const taken = this.#input.take(decoded.bytes - filled);
        scope.machine.bytes(this.#block.address + filled, taken.length).set(taken);
        filled += taken.length;
      }
    }
  }

  release(): void {
    this.#block.release();
  }

  /** Only a head is ever there when more room is needed. It is set aside, so that two blocks are never held. */
  async #grow(bytes: number, filled: number): Promise<void> {
    if (bytes >= LARGEST_LIMIT) {
      throw new MalformedIpc(`a message claims ${formatBytes(bytes)}, and only a file's may be that large`);
    }
    const { scope, reservation } = this.#context;
    const head = scope.machine.bytes(this.#block.address, filled).slice();
    this.#block.release();
    this.#block = await reservation.reserve(bytes, "a whole record batch (only a file's are read in parts)", {
      valueBytes: 0,
    });
    scope.signal.throwIfAborted();
    scope.machine.bytes(this.#block.address, filled).set(head);
  }
}

interface Start {
  readonly schema: ArrowSchema;
  /** The file format holds a stream, and goes on after it. */
  readonly isFile: boolean;
  /** From the end of the schema on. */
  readonly input: CallerBytes;
}

const IPC_BYTES: InputKind<Start> = {
  toSequence: toChunks,
  async readStart(items) {
    const input = new CallerBytes(items);
    let prefix = await input.read(PREFIX_BYTES);
    const isFile = isFileMagic(prefix);
    // Some writers pad the magic to 64 bytes.
    for (
      let isPadding = isFile;
      isPadding;
      isPadding = prefix.length > 0 && prefix.every((byte) => byte === 0)
    ) {
      prefix = await input.read(PREFIX_BYTES);
    }
    const frame = readFrame(viewOf(prefix), 0, prefix.length);
    if (frame === undefined) throw cutShort();
    const head = Buffer.concat([prefix, await input.read(Math.max(frame.headBytes - prefix.length, 0))]);
    if (head.length < frame.headBytes) throw cutShort();
    return { schema: decodeSchema(head, frame), isFile, input };
  },
};

/** Reads to the end of the input, which also brings out an error that the caller's stream ends with. */
async function checkRest({ input, isFile }: Start): Promise<void> {
  let last: Uint8Array = new Uint8Array(0);
  while (await input.more()) {
    const bytes = input.take(Infinity);
    if (isFile) last = Buffer.concat([last, bytes.subarray(-FILE_MAGIC.length)]).subarray(-FILE_MAGIC.length);
    else checkAfterEnd(bytes);
  }
  if (isFile && !isFileMagic(last)) throw cutShort();
}

async function* readBatches(
  label: string,
  read: ArrowRead,
  inPlace: InPlaceImport,
  start: Start,
): AsyncIterable<Batch> {
  const { context, importer } = inPlace;
  const { scope, reservation } = context;
  const { machine } = scope;
  const requested = read.request.columns;
  const columns = selectColumns(start.schema, read.columns, requested);
  const block = await reservation.reserve(context.sizing.batchBytes, "the input");
  const messages = new MessageBuffer(context, start.input, columns, block);
  for (let message = await messages.next(); message?.kind === "batch"; message = await messages.next()) {
    const { batch, body } = message;
    const packed = packedBodyOf(message, Boolean(start.schema.ipc?.isBigEndian));
    const need = packed && packedBodyNeed(unpackingBytes(machine, packed, body));
    const output = need && (await reservation.reserve(need.bytes, need.purpose, need.outlook));
    const unpacked =
      packed && output && (await scope.run(unpackArrowBody, { label, packed, body, output: output.extent }));
    const inputs = unpacked
      ? unpackedInputsOf(machine, batch, columns, unpacked)
      : inputsOf(message, bodyInPool(machine, body));
    const arrays = (batch.dictionary ? [0] : requested).flatMap((column) => inputs[column] ?? []);
    for (const array of arrays) checkNullsInPieces(machine, array, importer.target.scratch);
    if (!batch.dictionary) yield* inPlace.batchesOf(arrays, batch.rows);
    else if (arrays.length > 0) await inPlace.setDictionary({ ...batch.dictionary, entries: arrays });
    output?.release();
  }
  messages.release();
  await context.waitForCaller(checkRest(start));
}

/** An IPC stream, or a file that holds one, as chunks of bytes that are cut anywhere. */
export function arrowByteSource(data: unknown, label = "the bytes given to engine.from"): SourceOpener {
  return {
    label,
    async open(scope, memo) {
      const { start, claim, canBeReadAgain } = await openCallerInput(scope, data, IPC_BYTES).catch(
        (thrown: unknown) => Promise.reject(asInputError(label, thrown)),
      );
      return arrowSource({
        label,
        schema: start.schema,
        memo,
        canBeReadAgain,
        read: (read) =>
          readInPlace(read, 1, (inPlace) => {
            claim(inPlace.context.scope);
            return readBatches(label, read, inPlace, start);
          }),
      });
    },
  };
}
