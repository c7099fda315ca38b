// A task's half of the scan of an Arrow file. A morsel is a range of the bytes of its messages, taken in order. It
// has the same part of each record batch's rows as of its bytes, or all of a compressed one that starts in it. Every
// task goes through the metadata before its morsel and keeps its own copy of the dictionaries, so a file needs no
// index to be read side by side.

import {
  type FileMessage,
  FileMessages,
  type InputArrays,
  type IpcFile,
  unpackedInputsOf,
} from "../../../formats/arrow/file-messages.ts";
import {
  checkNullsInPieces,
  type InputArray,
  unpackBody,
  unpackingBytes,
} from "../../../formats/arrow/input-array.ts";
import { asInputError, DateHasTime, malformedColumn } from "../../../formats/arrow/message.ts";
import type { FileBytes } from "../../../formats/file-bytes.ts";
import type { StagedFile, TaskFile } from "../../../io/task-file.ts";
import { bytesOfFile } from "../../../io/task-file.ts";
import { type Extent, FreeList, splitExtent } from "../../../memory/free-list.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import type { Consumer, MaybeWork, PartCode, PartContext, SourceTask, Work } from "../../../runtime/task.ts";
import { FetchedFiles } from "../fetched-files.ts";
import { Importer, type ImportSpec, packedBodyNeed, type Reserving, workspaceBytes } from "./scan.ts";

export interface FileSpec extends ImportSpec {
  readonly label: string;
  readonly file: IpcFile;
  /** All of the file, or else where each morsel starts, whose bytes are then fetched: see `remoteMorsels`. */
  readonly content: TaskFile | { readonly places: readonly number[] };
  /** See `ScanRequest`. */
  readonly input: number;
  readonly requested: readonly number[];
  readonly morsels: number;
  /** Shared by the tasks: roughly how many bytes have been read. */
  readonly reached: Float64Array;
}

/** Keeps the garbage small when record batches are tiny. */
const MOST_MESSAGES_IN_BATCH = 256;
/** What a body unpacks to is known only once it has been read. Few are compressed by more than this. */
const USUAL_RATIO = 4;

class FileTask implements SourceTask {
  readonly #context: PartContext;
  readonly #spec: FileSpec;
  readonly #next: Consumer;
  readonly #fetched: FetchedFiles;
  readonly #content: FileBytes;
  readonly #messages: FileMessages;
  readonly #importer: Importer;
  readonly #output: Extent;
  /** The rest of its work, and the blocks that are taken from that. */
  readonly #spare: FreeList;
  readonly #taken = new Set<Extent>();
  /** The next row, and the bytes of the messages before its own. See `FileMessages` for places. */
  #cursor: { place: number; row: number; bytes: number };
  #pendingMessages = 0;

  constructor(context: PartContext, spec: FileSpec, next: Consumer) {
    const [workspace, rest] = splitExtent(context.work, workspaceBytes(spec));
    const [output, spare] = splitExtent(rest, blockSize(spec.batchBytes));
    this.#context = context;
    this.#spec = spec;
    this.#next = next;
    this.#fetched = new FetchedFiles(context);
    this.#content =
      "places" in spec.content
        ? this.#fetched.bytesOf(spec.input)
        : bytesOfFile(context.machine, spec.content);
    this.#messages = new FileMessages(context.machine, spec.file, this.#content);
    this.#importer = new Importer(context.machine, spec, workspace, (block) => this.#release(block));
    this.#output = output;
    this.#spare = new FreeList(spare);
    this.#cursor = { place: spec.file.firstPlace, row: 0, bytes: 0 };
    context.input = spec.input;
  }

  receive(spill: StagedFile["spill"]): MaybeWork {
    return this.#fetched.receive(spill);
  }

  *run(): Work {
    const context = this.#context;
    const { label, file, content, morsels } = this.#spec;
    const startOf = (morsel: number): number =>
      morsel < morsels ? (file.size * morsel) / morsels : Infinity;
    try {
      for (let isFirst = true; yield* context.claimMorsel(morsels); isFirst = false) {
        const { morsel } = context;
        if ("places" in content) {
          if (isFirst) yield* this.#readFetched(0, content.places);
          if (morsel > 0) yield* this.#readFetched(morsel, content.places);
        } else {
          yield* this.#advance(startOf(morsel), false);
          yield* this.#advance(startOf(morsel + 1), true);
        }
        yield* this.#pushPending();
      }
    } catch (thrown) {
      // Only a `SpillwayError` can be thrown across threads.
      if (thrown instanceof DateHasTime) yield* context.ask(thrown.column);
      throw asInputError(label, thrown);
    }
  }

  *#readFetched(morsel: number, places: readonly number[]): Work {
    const { reached, file, morsels } = this.#spec;
    if (this.#importer.rowsLeft > 0) yield* this.#fetched.fetch(morsel);
    for (let place = places[morsel]; place < places[morsel + 1] && this.#importer.rowsLeft > 0; place++) {
      const message = this.#messages.at(place) as FileMessage;
      yield* this.#read(message, 0, message.batch.rows);
      yield* this.#context.checkpoint();
    }
    reached[0] = Math.max(reached[0], (file.size * (morsel + 1)) / morsels);
  }

  *#advance(end: number, wantsRows: boolean): Work {
    const { reached } = this.#spec;
    while (this.#cursor.bytes < end && this.#importer.rowsLeft > 0) {
      const { place, row, bytes } = this.#cursor;
      const message = this.#messages.at(place);
      if (message === undefined) return;
      const { batch, toUnpack } = message;
      // A packed body can be read only from its start.
      const part = toUnpack || batch.dictionary ? 1 : Math.min((end - bytes) / message.bytes, 1);
      const endRow = Math.floor(batch.rows * part);
      if (wantsRows || batch.dictionary) yield* this.#read(message, row, endRow);
      reached[0] = Math.max(reached[0], bytes + part * message.bytes);
      this.#cursor.row = endRow;
      if (part < 1) return;
      this.#cursor = { place: message.next, row: 0, bytes: bytes + message.bytes };
      yield* this.#context.checkpoint();
    }
  }

  *#read(message: FileMessage, start: number, end: number): Work {
    const [importer, { file, requested }] = [this.#importer, this.#spec];
    const { dictionary } = message.batch;
    const { inputs, body } = yield* this.#unpack(message);
    const arrays = (dictionary ? [0] : requested).flatMap((column) => inputs[column] ?? []);
    if (start === 0)
      for (const array of arrays) checkNullsInPieces(this.#context.machine, array, importer.target.scratch);
    if (!dictionary) yield* this.#addRows(arrays, start, end);
    else if (arrays.length > 0) {
      yield* this.#pushPending();
      if (file.index && !dictionary.isDelta && importer.target.dictionaries.has(dictionary.id))
        throw malformedColumn(arrays[0].name, "replaces its dictionary, which only a stream may do");
      yield* this.#reserving(importer.setDictionary({ ...dictionary, entries: arrays }));
    }
    if (body === undefined) return;
    yield* this.#pushPending();
    this.#release(body);
  }

  *#addRows(arrays: readonly InputArray[], start: number, end: number): Work {
    const importer = this.#importer;
    for (let row = start; row < end && importer.rowsLeft > 0; ) {
      row += yield* this.#reserving(importer.add(arrays, row, end));
      const isFull = row < end || ++this.#pendingMessages === MOST_MESSAGES_IN_BATCH;
      if (isFull || importer.pending?.rows === importer.rowsLeft) yield* this.#pushPending();
    }
  }

  *#pushPending(): Work {
    const context = this.#context;
    const bytes = this.#importer.pending?.bytes;
    if (bytes === undefined) return;
    const isUsual = bytes <= this.#output.size;
    const output = isUsual
      ? this.#output
      : yield* context.reserve({ bytes, purpose: "one row of the input" });
    this.#pendingMessages = 0;
    yield* this.#next.push(output.address, this.#importer.build(output));
    if (!isUsual) context.release(output);
    yield* context.checkpoint();
  }

  *#unpack({ batch, inputs, toUnpack }: FileMessage): Work<{ inputs: InputArrays; body?: Extent }> {
    if (toUnpack === undefined) return { inputs };
    const [context, { columns }] = [this.#context, this.#spec.file];
    const { machine } = context;
    const bytes = total(toUnpack.packed.buffers, ({ length }) => length);
    const raw = yield* context.reserve(packedBodyNeed(bytes, USUAL_RATIO * bytes));
    let end = 0;
    const buffers = toUnpack.packed.buffers.map((buffer) => {
      this.#content.read(machine.bytes(raw.address + end, buffer.length), toUnpack.position + buffer.offset);
      end += buffer.length;
      return { ...buffer, offset: end - buffer.length };
    });
    const packed = { ...toUnpack.packed, buffers };
    const body = yield* context.reserve(packedBodyNeed(unpackingBytes(machine, packed, raw.address)));
    const unpacked = unpackBody(machine, packed, raw.address, body);
    context.release(raw);
    return { inputs: unpackedInputsOf(machine, batch, columns, unpacked), body };
  }

  *#reserving<Result>(work: Reserving<Result>): Work<Result> {
    let step = work.next();
    while (!step.done) {
      const size = blockSize(step.value.bytes);
      const address = this.#spare.take(size);
      const block: Extent =
        address === undefined ? yield* this.#context.reserve(step.value) : { address, size };
      if (address !== undefined) this.#taken.add(block);
      step = work.next(block);
    }
    return step.value;
  }

  #release(block: Extent): void {
    if (this.#taken.delete(block)) this.#spare.give(block);
    else this.#context.release(block);
  }
}

/** The task half. Its calling half is in file-source.ts. */
export const arrowFileReader: PartCode<FileSpec> = {
  name: "read Arrow",
  open: (context, spec, next) => new FileTask(context, spec, next),
};
