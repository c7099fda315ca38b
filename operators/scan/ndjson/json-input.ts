// One input of JSON, and where its rows end. A row of NDJSON ends with its line. In an array, or among objects over
// several lines, a kernel finds the last brace that closes a row, 64 bytes at a time.

import type { CsvSettings } from "../../../formats/csv/settings.ts";
import { inferJsonJob, layoutOf, skimFirstRows } from "../../../formats/json/infer.ts";
import { parseJsonJob } from "../../../formats/json/parse-job.ts";
import type { BadRowFilter } from "../../../formats/text/bad-rows.ts";
import type { ParsedChunk, ScannedChunk } from "../../../formats/text/chunk.ts";
import { isLineEnd } from "../../../formats/text/chunk.ts";
import { type LazyList, NumberList } from "../../../io/compact-lists.ts";
import { JSON_ARRAY, JSON_LINES } from "../../../kernels/layout/text.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { KiB } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { PartCode } from "../../../runtime/task.ts";
import type { ChunkParser } from "../text/chunk-parser.ts";
import { headWithin, NO_FOOTER, type TextFooter } from "../text/chunk-parser.ts";
import type { TextInput } from "../text/inputs.ts";
import { textSource } from "../text/parse-task.ts";
import type { TextHead } from "../text/text-stream.ts";
import { hasTwoLines } from "../text/text-stream.ts";
import type { RowCheck } from "./bad-rows.ts";
import { filterJsonRows } from "./bad-rows.ts";

export type NdjsonSettings = Pick<
  CsvSettings,
  "encoding" | "skipRows" | "footerRows" | "comment" | "onBadRow" | "identity"
>;

const SPACE = 32;
const [QUOTE, BACKSLASH, OPEN_BRACE, CLOSE_BRACE] = Buffer.from('"\\{}');
/** Enough for the keys that most rows have, and to tell how they are laid out. */
export const FIRST_ROWS_BYTES = 4 * KiB;
const WHY_LONG =
  "a JSON object is one row, with all the arrays in it; jq '.key[]' makes rows of one's elements";

function findRowsEnd(machine: Machine, { address, size }: Extent, { layout }: { layout: number }): number {
  // No string of JSON has a line end in it.
  if (layout === JSON_LINES) return machine.bytes(address, size).findLastIndex(isLineEnd) + 1;
  // An array's last chunk must not be empty, or nothing would miss its bracket.
  return machine.kernels.findJsonRowsEnd(address, Math.max(size - Number(layout === JSON_ARRAY), 0));
}

async function skipObject(texts: AsyncIterable<Buffer>): Promise<void> {
  let [depth, isQuoted, at] = [0, false, 0];
  for await (const text of texts) {
    for (; at < text.length; at++) {
      const byte = text[at];
      if (byte === QUOTE) isQuoted = !isQuoted;
      else if (isQuoted) at += Number(byte === BACKSLASH);
      else if (byte === OPEN_BRACE) depth++;
      else if (byte === CLOSE_BRACE && --depth === 0) return;
    }
    at -= text.length;
  }
}

/** What is not JSON may be lines to pass over. */
export function hasJsonRows(text: Buffer): boolean {
  const { rows, error, isCut } = skimFirstRows(text);
  return rows > 1 || (error !== undefined && !isCut && hasTwoLines(text));
}

/** Makes a blank line of each that begins with the mark, so that all else keeps its place and its number. */
function blankComments(text: Buffer, mark: string): Buffer {
  for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) {
    if (at > 0 && !isLineEnd(text[at - 1])) continue;
    while (at < text.length && !isLineEnd(text[at])) text[at++] = SPACE;
  }
  return text;
}

function clean(machine: Machine, { address, size }: Extent, reading: object): void {
  const { comment } = reading as Pick<NdjsonSettings, "comment">;
  if (comment !== undefined) blankComments(Buffer.from(machine.view.buffer, address, size), comment);
}

function filterRows(
  machine: Machine,
  { chunk, layout, check }: { chunk: ScannedChunk; layout: number; check?: RowCheck },
  filter: BadRowFilter,
): ScannedChunk | undefined {
  return check && filterJsonRows(machine, chunk, layout, check, filter);
}

/** Whether most of its first lines are whole objects, whatever the others are. */
function isMostlyLines(head: Buffer): boolean {
  const lines = head
    .toString("latin1", 0, 16 * FIRST_ROWS_BYTES)
    .split(/[\r\n]/)
    .filter((line) => line.trim() !== "");
  return (
    lines.length > 1 &&
    2 * lines.filter((line) => line.startsWith("{") && line.trimEnd().endsWith("}")).length >= lines.length
  );
}

export const jsonSources = {
  parse: textSource(parseJsonJob, { findRowsEnd, filterRows, clean }),
  infer: textSource(inferJsonJob, { findRowsEnd, filterRows, clean, isNews: () => true }),
};

/** What the inputs of one source share, and what is known of each by its number. */
interface JsonInputs {
  readonly settings: NdjsonSettings;
  readonly check: RowCheck | undefined;
  readonly skippedBytes: NumberList;
  /** Plus one, once a head has been read. */
  readonly layouts: NumberList;
}

/** One input of JSON, without the lines that are passed over. */
export class JsonInput {
  readonly input: TextInput;
  /** The number of the first line that is read. */
  readonly firstLine: number;
  readonly #footer: TextFooter;
  readonly #comment: string | undefined;
  readonly skippedBytes: number;
  /** Set where bad rows are skipped. */
  readonly check: RowCheck | undefined;
  readonly #layouts: NumberList;

  private constructor(input: TextInput, { settings, check, skippedBytes, layouts }: JsonInputs) {
    this.check = check;
    this.input = input;
    this.firstLine = 1 + (settings.skipRows ?? 0);
    this.#footer = { ...NO_FOOTER, lines: settings.footerRows ?? 0 };
    this.#comment = settings.comment;
    this.skippedBytes = skippedBytes.at(input.number);
    this.#layouts = layouts;
  }

  static async openAll(
    inputs: LazyList<TextInput>,
    settings: NdjsonSettings,
    check: RowCheck | undefined,
  ): Promise<LazyList<JsonInput>> {
    const { skipRows = 0 } = settings;
    const all = { settings, check, skippedBytes: new NumberList(), layouts: new NumberList() };
    for (const input of skipRows > 0 ? inputs : [])
      all.skippedBytes.push((await headWithin(input, KiB, skipRows, NO_FOOTER)).start);
    return inputs.map((input) => new JsonInput(input, all));
  }

  /** Known once a head has been read. */
  get layout(): number {
    return this.#hasLayout ? this.#layouts.at(this.input.number) - 1 : JSON_LINES;
  }

  get #hasLayout(): boolean {
    return this.#layouts.at(this.input.number) > 0;
  }

  /** From the first line that is read. */
  async head(bytes: number): Promise<TextHead> {
    const { text, start, failure, isWhole } = await headWithin(
      this.input,
      bytes,
      this.firstLine - 1,
      this.#footer,
    );
    const lines = text.subarray(start);
    const rows = this.#comment === undefined ? lines : blankComments(Buffer.from(lines), this.#comment);
    if (!this.#hasLayout)
      this.#layouts.set(
        this.input.number,
        1 + (this.check && isMostlyLines(rows) ? JSON_LINES : layoutOf(rows)),
      );
    return {
      text: rows,
      isWhole,
      // Without all the lines before it, only the scan can say where it is.
      failure: start === 0 && this.#footer.lines === 0 ? failure : undefined,
    };
  }

  parser<Outcome extends ParsedChunk>(code: PartCode, reading: object): ChunkParser<Outcome> {
    return {
      input: this.input,
      skippedBytes: this.skippedBytes,
      footer: this.#footer,
      code,
      whyLong: WHY_LONG,
      begin: async () => this.#hasLayout || this.head(FIRST_ROWS_BYTES),
      prepare: () => ({ comment: this.#comment, layout: this.layout, check: this.check, ...reading }),
      checkLongRow: async (texts) => (this.layout === JSON_LINES ? undefined : skipObject(texts)),
    };
  }
}
