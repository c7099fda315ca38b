// The sink of the formats whose batches are encoded each by itself. A task gathers the bytes of its morsel in its own
// memory, and writes them in its turn: to a file by itself, and to anything else through the calling thread.

import { writeFileJob } from "../../io/local/output-file.ts";
import { type Output, type OutputFile, type OutputPiece, sizeOf } from "../../io/store.ts";
import type { Extent } from "../../memory/free-list.ts";
import { pieceSize, total } from "../../memory/sizes.ts";
import type { Backlog, Sink, TaskHandle } from "../../runtime/pipeline.ts";
import { NO_MORSEL } from "../../runtime/pipeline-state.ts";
import type { PartCode, PartContext, Work } from "../../runtime/task.ts";
import { FEED_BYTES } from "../feed.ts";
import type { OperatorContext } from "../operator.ts";
import { pushRows, type ResultRows } from "./sink.ts";

/** A task whose turn it is has no use for a buffer of more batches, except for a long row. */
const USUAL_BUFFER_BATCHES = 4;

interface Delivery {
  readonly bytes: number;
  /** Left out once the task knows that it writes them itself. */
  readonly pieces: readonly OutputPiece[];
  readonly notes: readonly number[];
  /** A larger buffer that it would rather have than write now. */
  readonly wanted?: { readonly bytes: number; readonly isForLongRow: boolean } | undefined;
}

type Turn = { readonly lease: Extent } | { readonly file: OutputFile; readonly position: number } | undefined;

/** What a task has encoded and not yet written. */
export class TaskOutput {
  /** The rest of its buffer. */
  room: Extent;
  /** For the file's footer. */
  readonly notes: number[] = [];
  readonly #context: PartContext;
  readonly #own: Extent;
  /** The last is in use, and the others are kept until they have been written. */
  readonly #leases: Extent[] = [];
  #pieces: OutputPiece[] = [];
  #hadLongRow = false;
  #writesItself = false;

  constructor(context: PartContext, own: Extent) {
    this.#context = context;
    this.#own = own;
    this.room = own;
  }

  /** Adds bytes that were put in `room`. */
  add(piece: Extent): void {
    const { address, size } = this.room;
    const used = Math.min(pieceSize(piece.address + piece.size - address), size);
    this.#pieces.push(piece);
    this.room = { address: address + used, size: size - used };
  }

  /** Gets a larger buffer, or else writes what it has, and then `next`. Says whether it got one. */
  *makeRoom(least: number, isForLongRow: boolean, next: readonly OutputPiece[] = []): Work<boolean> {
    this.#hadLongRow ||= isForLongRow;
    const bytes = 2 * Math.max(least, (this.#leases.at(-1) ?? this.#own).size);
    return yield* this.#deliver(next, { bytes, isForLongRow });
  }

  /** Writes what it has, and then `next`, which may lie anywhere. */
  *flush(next: readonly OutputPiece[] = []): Work {
    if (this.#pieces.length + next.length > 0) yield* this.#deliver(next);
    if (!this.#hadLongRow) return;
    // The next long row may need that memory in order to be read.
    for (const lease of this.#leases.splice(0)) this.#context.release(lease);
    [this.room, this.#hadLongRow] = [this.#own, false];
  }

  *#deliver(next: readonly OutputPiece[], wanted?: Delivery["wanted"]): Work<boolean> {
    const context = this.#context;
    const pieces = [...this.#pieces, ...next];
    const turn = yield* context.wait<Turn>({
      bytes: total(pieces, sizeOf),
      pieces: this.#writesItself ? [] : pieces,
      notes: this.notes,
      wanted,
    } satisfies Delivery);
    if (turn && "lease" in turn) {
      this.#leases.push(turn.lease);
      this.room = turn.lease;
      return true;
    }
    this.#writesItself = turn !== undefined;
    if (turn) writeFileJob.run(context.machine, { pieces, ...turn });
    for (const lease of this.#leases.splice(0, this.#leases.length - 1)) context.release(lease);
    [this.room, this.#pieces, this.notes.length] = [this.#leases[0] ?? this.#own, [], 0];
    return false;
  }
}

interface Encoding<Spec> {
  readonly code: PartCode<Spec>;
  readonly spec: Spec;
  /** With room for a feed's part. */
  readonly taskBytes: number;
  /** Writes what comes before the rows. */
  begin(): Promise<void>;
}

/** Gives the tasks' notes, in the order of the rows. */
export async function writeInTurns<Spec>(
  context: OperatorContext,
  rows: ResultRows,
  output: Output,
  { code, spec, taskBytes, begin }: Encoding<Spec>,
): Promise<number[]> {
  const { reservation, sizing, mayStall = true } = context;
  const notes: number[] = [];
  let begun: Promise<void> | undefined;
  /** Where the latest morsel began. */
  let mark: { readonly morsel: number; readonly position: number; readonly notes: number } | undefined;
  let repeatedMorsel = -1;

  const backlog: Backlog = {
    firstMorsel: NO_MORSEL,
    get isCatchingUp() {
      return (sink.pipeline?.firstMorsel ?? NO_MORSEL) <= repeatedMorsel;
    },
    drop(morsel) {
      repeatedMorsel = morsel;
      if (mark?.morsel === morsel) [output.position, notes.length] = [mark.position, mark.notes];
    },
  };

  async function answer({ bytes, pieces, wanted, notes: more }: Delivery, task: TaskHandle): Promise<Turn> {
    if (wanted && (wanted.isForLongRow || !backlog.isCatchingUp)) {
      const isUsual = wanted.bytes <= USUAL_BUFFER_BATCHES * sizing.batchBytes;
      const lease = (isUsual || wanted.isForLongRow || !task.isFirst) && task.tryLease(wanted.bytes);
      if (lease) return { lease };
    }
    await task.blockUntil(() => task.isFirst);
    // A file is put in place only after the source's last check.
    if (!output.file) await sink.pipeline?.verify();
    begun ??= task.blockOn(begin());
    await begun;
    // Throws if a rewind has dropped the task meanwhile.
    await task.blockUntil(() => true);
    const { file, position } = output;
    if (mark?.morsel !== task.morsel) mark = { morsel: task.morsel, position, notes: notes.length };
    for (const note of more) notes.push(note);
    if (!file) return void (await task.blockOn(output.write(pieces)));
    output.position += bytes;
    return { file, position };
  }

  const sink: Sink = {
    code,
    reservation,
    workBytes: taskBytes - FEED_BYTES,
    mayStall,
    backlog: output.file && backlog,
    spec: () => spec,
    answer,
    endPipeline() {
      [mark, repeatedMorsel] = [undefined, -1];
    },
  };
  await pushRows(context, rows, sink);
  await (begun ?? begin());
  return notes;
}
