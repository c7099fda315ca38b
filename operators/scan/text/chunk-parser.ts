// What a format tells a scan of text of each input (`ChunkParser`), and what the scan does for all formats: it cuts
// chunks at a row's end, leaves out the lines above and below the table, and tells of each bad row once.

import type { CsvSettings } from "../../../formats/csv/settings.ts";
import { type BadRow, errorAtLine, type SkippedRows } from "../../../formats/text/bad-rows.ts";
import type { ChunkPlace, Filled, ParsedChunk } from "../../../formats/text/chunk.ts";
import { isLineEnd, LINE_FEED, RETURN } from "../../../formats/text/chunk.ts";
import { type LazyList, NumberList, pathTableOf, StringTable, withRoom } from "../../../io/compact-lists.ts";
import type { PartCode } from "../../../runtime/task.ts";
import type { Attempts, TaskScope } from "../../../runtime/task-scope.ts";
import type { TextInput } from "./inputs.ts";
import type { TextHead } from "./text-stream.ts";
import { LONGEST_HEAD } from "./text-stream.ts";

interface Cutting {
  readonly next: Filled["next"];
  /** How much of the text is left if the input ends with it. Lines that may turn out to be the footer are held back. */
  readonly usable: number;
  /** No row that starts after these is given. */
  readonly enoughBytes: number;
  /** The length of the whole rows in so many of the first bytes, line ends included; 0 if there is none. */
  rowsEndIn(bytes: number): number;
}

/** The length of the chunk that the text begins with, and whether no row follows that. */
export function cutRows(
  text: Uint8Array,
  { next, usable, enoughBytes, rowsEndIn }: Cutting,
): { size: number; isLast: boolean } {
  // A line feed may follow, and belongs to the same line end.
  const lastEndIn = (bytes: number): number => rowsEndIn(bytes - Number(text[bytes - 1] === RETURN));
  // What is held back is read again with each chunk, so it gets a longer one once it is most of that.
  if (next === "more" && 2 * usable < text.length) return { size: 0, isLast: false };
  const whole = next === "end" ? usable : usable === text.length ? lastEndIn(usable) : rowsEndIn(usable);
  let [low, size] = [enoughBytes, whole];
  // The bisection looks just before the end first, since there is often only one row.
  for (let middle = size - 1; middle > low; middle = Math.ceil((low + size - 1) / 2)) {
    const found = lastEndIn(middle);
    if (found > enoughBytes) size = found;
    else low = middle;
  }
  return { size, isLast: next === "end" && size === whole };
}

// The lines that are passed over at the start and the end of an input.

export interface TextFooter {
  /** Empty lines at the very end are not among them, since editors and spreadsheets leave any number of those. */
  readonly lines: number;
  /** The ASCII characters that an empty line may have. */
  readonly fillers: string;
}

export const NO_FOOTER: TextFooter = { lines: 0, fillers: " \t" };

/** The length up to the last character of the last line that is not empty. */
export function filledLength(text: Uint8Array, { fillers }: TextFooter): number {
  return text.findLastIndex((byte) => !isLineEnd(byte) && !fillers.includes(String.fromCharCode(byte))) + 1;
}

/** Where the footer begins, if the text ends here. More text can only move that on. */
export function footerStart(text: Uint8Array, footer: TextFooter): number {
  if (footer.lines === 0) return text.length;
  let at = filledLength(text, footer);
  for (let line = 0; line < footer.lines && at > 0; line++) {
    if (line > 0) at -= text[at - 1] === LINE_FEED && text[at - 2] === RETURN ? 2 : 1;
    while (at > 0 && !isLineEnd(text[at - 1])) at--;
  }
  return at;
}

function afterLines(text: Uint8Array, lines: number): number {
  let at = 0;
  for (let line = 0; line < lines && at < text.length; line++) {
    while (at < text.length && !isLineEnd(text[at])) at++;
    at += text[at] === RETURN && text[at + 1] === LINE_FEED ? 2 : 1;
  }
  return Math.min(at, text.length);
}

/** A head without the footer, which has about `bytes` from `start`, the end of the skipped lines, on. */
export async function headWithin(
  input: TextInput,
  bytes: number,
  skipRows: number,
  footer: TextFooter,
): Promise<TextHead & { readonly start: number }> {
  for (let wanted = bytes, had = -1; ; wanted *= 2) {
    const { text, ...ending } = await input.head(wanted);
    const start = afterLines(text, skipRows);
    const end = Math.max(footerStart(text, footer), start);
    const isEnough =
      end - start >= bytes / 2 || end - start === text.length || ending.isWhole || ending.failure;
    const isStuck = text.length === had || text.length > LONGEST_HEAD;
    had = text.length;
    if (!isEnough && !isStuck) continue;
    if (isEnough || end > start) return { text: text.subarray(0, end), start, ...ending };
    const problem =
      "the lines to pass over are too many to find the table among them. Lower { skipRows } or { footerRows }.";
    throw errorAtLine(input.label, 1, problem);
  }
}

/** Runs another parser over all of an input, in the scan's memory, with no output. */
type Reread = <Outcome extends ParsedChunk>(parser: ChunkParser<Outcome>) => Promise<void>;

/** How one input is read. */
export interface ChunkParser<Outcome extends ParsedChunk> {
  readonly input: TextInput;
  /** The text before the first row, such as a header. */
  readonly skippedBytes?: number;
  readonly footer?: TextFooter;
  /** The same for all the inputs of a scan. See `textSource`. */
  readonly code: PartCode;
  /** Is awaited before the input is opened. */
  begin?(): Promise<unknown>;
  /** What that needs besides the chunk. */
  prepare(): object;
  /** What it notes changes what it prepares. */
  readonly learns?: boolean;
  /** Throws the error for an outcome that has a fault. */
  refuse?(outcome: Outcome, chunk: ChunkPlace): void;
  /** Sees in order the outcomes that are news to its `code`, and with `checkEnd` those of the last chunk. */
  note?(outcome: Outcome): void;
  /**
   * May refuse the input for its last row. It is called before that is handed on, wherever the end shows by then, but
   * not for an input whose one outcome is no news.
   */
  checkEnd?(reread: Reread, hasSkipped: boolean): Promise<void>;
  /** Why a row may be longer than its author thinks, if not for a quote. */
  readonly whyLong?: string;
  /** For a row that does not fit in memory: reads on from its start, and throws if it is only malformed. */
  checkLongRow?(texts: AsyncIterable<Buffer>, line: number): Promise<void>;
}

/** One for each input, in order. One that is made again must do the same, unless it has `checkEnd`. */
export type Parsers<Outcome extends ParsedChunk> = LazyList<ChunkParser<Outcome>>;

export type BadRowSettings = Pick<CsvSettings, "onBadRow" | "identity">;

/** How far the scans of one call's inputs have told of bad rows, in one run. */
interface Told {
  /** The inputs that have had one. */
  readonly keys: StringTable;
  /** For each of those, where its latest is. */
  positions: Float64Array;
  /** The caller's function is never called while an earlier call is under way. */
  calls: Promise<void>;
}

const toldByRun = new WeakMap<Attempts, Map<object, Told>>();

/** Tells of each bad row once, though a run may read its input several times. Every scan meets them in the same order. */
export class BadRowLog {
  readonly #scope: TaskScope;
  readonly #told: Told;
  /** For each input, how many before it have its label. A file that is named twice is read twice. */
  readonly #repeats = new NumberList();
  readonly #onBadRow: ((row: BadRow) => unknown) | undefined;

  constructor(scope: TaskScope, { onBadRow, identity }: BadRowSettings, inputs: LazyList<TextInput>) {
    const byCall = toldByRun.get(scope.attempts) ?? new Map<object, Told>();
    this.#scope = scope;
    this.#told = byCall.get(identity) ?? {
      keys: new StringTable(),
      positions: new Float64Array(0),
      calls: Promise.resolve(),
    };
    this.#onBadRow = typeof onBadRow === "function" ? onBadRow : undefined;
    toldByRun.set(scope.attempts, byCall.set(identity, this.#told));
    const [labels, counts] = [pathTableOf(scope), new NumberList()];
    for (const { label } of inputs) {
      const number = labels.add(label);
      this.#repeats.push(counts.at(number));
      counts.set(number, counts.at(number) + 1);
    }
  }

  get hasFunction(): boolean {
    return this.#onBadRow !== undefined;
  }

  hasAny(input: TextInput): boolean {
    return this.#told.keys.numberOf(this.#keyOf(input)) >= 0;
  }

  count(input: TextInput, { positions }: SkippedRows): void {
    if (this.#scope.signal.aborted) return;
    for (const position of positions) this.#admit(input, position);
  }

  tell(input: TextInput, { positions, rows }: SkippedRows): Promise<void> {
    const onBadRow = this.#onBadRow;
    this.#told.calls = this.#told.calls.then(async () => {
      for (const [index, { line, text, reason }] of rows.entries()) {
        if (this.#scope.signal.aborted) return;
        if (this.#admit(input, positions[index])) await onBadRow?.({ file: input.label, line, text, reason });
      }
    });
    return this.#told.calls;
  }

  #keyOf({ label, number }: TextInput): string {
    return `${label} ${this.#repeats.at(number)}`;
  }

  #admit(input: TextInput, position: number): boolean {
    const told = this.#told;
    const [known, key] = [told.keys.size, told.keys.add(this.#keyOf(input))];
    if (key < known && position <= told.positions[key]) return false;
    told.positions = withRoom(told.positions, key + 1);
    told.positions[key] = position;
    this.#scope.attempts.badRows++;
    return true;
  }
}
