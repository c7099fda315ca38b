// A task's half of a scan of text. It has the calling thread cut the next chunk into its memory, and parses that
// into as many batches as it takes. A chunk is a morsel.

import { bytesOf } from "../../../columns/batch.ts";
import type { ChunkPlace, ParsedChunk, TextChunk } from "../../../formats/text/chunk.ts";
import { lineAt } from "../../../formats/text/chunk.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { splitExtent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../../runtime/task.ts";

/** Chunks are sized to fill this much of a batch, since one that overflows is split twice and leaves a scrap. */
const FULLNESS = 0.85;

export interface ParseSpec {
  /** The rest of its work is for a batch. */
  readonly workBytes: number;
  readonly makesBatches: boolean;
  readonly maxRows: number;
}

export interface CutChunk extends ChunkPlace {
  readonly morsel: number;
  readonly input: number;
  readonly scratch: Extent;
  /** What the parser needs besides, unless that is as for this task's last chunk. */
  readonly reading: object | undefined;
  readonly rowsLeft: number;
  /** It may hold the last row of its input, which must be looked at before it is handed on. */
  readonly isLast: boolean;
}

export type ParseRequest =
  /** Gives a `CutChunk` or nothing at the end; or "later", or "long" for a row that does not fit. */
  | { readonly cutInto: Extent; readonly fittingBytes: number; readonly outcomes: readonly ParsedChunk[] }
  /** After "later". */
  | { readonly awaits: "text" }
  /** After "long". Gives a larger work. */
  | { readonly awaits: "room" }
  /** For an outcome with a fault or of a last chunk, which is the last of these. Says whether the input has ended. */
  | { readonly review: ChunkPlace; readonly outcomes: readonly ParsedChunk[]; readonly work: Extent }
  | { readonly outputBytes: number; readonly place: ChunkPlace };

type Parse = (machine: Machine, input: never) => ParsedChunk;

function* parseChunks(context: PartContext, spec: ParseSpec, next: Consumer, parse: Parse): Work {
  const { machine } = context;
  const [usualWork, usualOutput] = splitExtent(context.work, spec.workBytes);
  const outcomes: ParsedChunk[] = [];
  let fittingBytes = Infinity;
  let work = usualWork;
  let reading: object | undefined;

  function releaseWork(): void {
    if (work !== usualWork) context.release(work);
    work = usualWork;
  }

  function* parseAll({ label, scratch, isLast, ...cut }: CutChunk): Work {
    let { text, line, rowsLeft } = cut;
    reading = cut.reading ?? reading;
    let output = usualOutput;
    do {
      const chunk: TextChunk = {
        label,
        text,
        line,
        scratch,
        output,
        maxRows: Math.min(spec.maxRows, rowsLeft),
      };
      const outcome = text.size > 0 ? parse(machine, { chunk, ...reading } as never) : { rows: 0, bytes: 0 };
      const { rows, bytes, neededBytes, fault, isContradicted } = outcome;
      const place = { label, text, line };
      if (text.size > 0) outcomes.push(outcome);
      // What is left of a chunk may be too few rows to go by.
      if (rows > 0 && text === cut.text) {
        const used = spec.makesBatches ? bytesOf(machine, output.address) / usualOutput.size : 0;
        fittingBytes = Math.max((FULLNESS * bytes) / Math.max(used, rows / spec.maxRows), (2 * bytes) / rows);
      }
      const isOver =
        (isLast || fault !== undefined || isContradicted) &&
        (yield* context.wait<boolean>({
          review: place,
          outcomes: outcomes.splice(0),
          work: usualWork,
        } satisfies ParseRequest));
      if (bytes === text.size) releaseWork();
      if (rows > 0 && spec.makesBatches) yield* next.push(output.address, rows);
      if (output !== usualOutput) context.release(output);
      if (isOver) return;
      [, text] = splitExtent(text, bytes);
      if (text.size > 0) line = lineAt(machine, chunk, text.address);
      rowsLeft -= rows;
      output =
        neededBytes === undefined
          ? usualOutput
          : yield* context.wait<Extent>({
              outputBytes: neededBytes,
              place: { label, text, line },
            } satisfies ParseRequest);
      if (text.size > 0) yield* context.checkpoint();
    } while (text.size > 0 && rowsLeft > 0);
  }

  for (;;) {
    const cut = yield* context.ask<CutChunk | "later" | "long" | undefined>({
      cutInto: work,
      fittingBytes,
      outcomes: outcomes.splice(0),
    } satisfies ParseRequest);
    if (cut === undefined) return;
    if (cut === "later") {
      yield* context.wait({ awaits: "text" } satisfies ParseRequest);
      continue;
    }
    if (cut !== "long") {
      context.beginMorsel(cut.morsel);
      context.input = cut.input;
      yield* parseAll(cut);
      yield* context.sink.endMorsel(false);
    }
    releaseWork();
    if (cut === "long") work = yield* context.wait<Extent>({ awaits: "room" } satisfies ParseRequest);
  }
}

/** The source that parses chunks with this job's function, which must leave the text as it is. */
export function textSource(job: { readonly name: string; readonly run: Parse }): PartCode<ParseSpec> {
  return {
    name: job.name,
    open: (context, spec, next) => ({ run: () => parseChunks(context, spec, next, job.run) }),
  };
}
