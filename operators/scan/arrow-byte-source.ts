import type { Batch } from "../../columns/batch.ts";
import type { ArrowSchema } from "../../formats/arrow/arrow-schema.ts";
import { decodeSchema } from "../../formats/arrow/decode-schema.ts";
import { FILE_MAGIC, isFileMagic } from "../../formats/arrow/file-layout.ts";
import { checkAfterEnd, PREFIX_BYTES, readFrame, viewOf } from "../../formats/arrow/framing.ts";
import { bodyInPool, checkNullsInPieces } from "../../formats/arrow/input-array.ts";
import { inputsOf, unpackedInputsOf } from "../../formats/arrow/input-batch.ts";
import { asInputError, cutShort } from "../../formats/arrow/malformed.ts";
import { selectColumns } from "../../formats/arrow/select-columns.ts";
import { packedBodyOf, unpackingBytes } from "../../formats/arrow/unpack.ts";
import { packedBodyNeed } from "./arrow/importer.ts";
import { type InPlaceImport, readInPlace, unpackArrowBody } from "./arrow/in-place.ts";
import { MessageBuffer } from "./arrow/message-buffer.ts";
import { type ArrowRead, arrowSource } from "./arrow/scan.ts";
import { CallerBytes, toChunks } from "./caller/bytes.ts";
import { type InputKind, openCallerInput } from "./caller/input.ts";
import type { SourceOpener } from "./source.ts";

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
