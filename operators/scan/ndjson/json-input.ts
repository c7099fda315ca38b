import type { CsvSettings } from "../../../formats/csv/settings.ts";
import { inferJsonJob } from "../../../formats/json/infer-job.ts";
import { parseJsonJob } from "../../../formats/json/parse-job.ts";
import type { ParsedChunk } from "../../../formats/text/chunk.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { KiB } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { PartCode } from "../../../runtime/task.ts";
import type { ChunkParser } from "../text/chunk-parser.ts";
import type { TextInput } from "../text/inputs.ts";
import { type Footer, headWithin, NO_FOOTER } from "../text/margins.ts";
import { textSource } from "../text/parse-task.ts";
import { isLineEnd } from "../text/row-cutter.ts";
import type { TextHead } from "../text/text-stream.ts";

export type NdjsonSettings = Pick<CsvSettings, "encoding" | "skipRows" | "footerRows" | "comment">;

const SPACE = 32;

/** No string of JSON has a line end in it. */
function findRowsEnd(machine: Machine, { address, size }: Extent): number {
  return machine.bytes(address, size).findLastIndex(isLineEnd) + 1;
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

export const jsonSources = {
  parse: textSource(parseJsonJob, { findRowsEnd, clean }),
  infer: textSource(inferJsonJob, { findRowsEnd, clean, isNews: () => true }),
};

/** One input of NDJSON, without the lines that are passed over. */
export class JsonInput {
  readonly input: TextInput;
  /** The number of the first line that is read. */
  readonly firstLine: number;
  readonly #footer: Footer;
  readonly #comment: string | undefined;
  readonly #skippedBytes: number;

  private constructor(
    input: TextInput,
    { skipRows = 0, footerRows = 0, comment }: NdjsonSettings,
    skippedBytes: number,
  ) {
    this.input = input;
    this.firstLine = 1 + skipRows;
    this.#footer = { ...NO_FOOTER, lines: footerRows };
    this.#comment = comment;
    this.#skippedBytes = skippedBytes;
  }

  static async open(input: TextInput, settings: NdjsonSettings): Promise<JsonInput> {
    const { skipRows } = settings;
    return new JsonInput(
      input,
      settings,
      skipRows ? (await headWithin(input, KiB, skipRows, NO_FOOTER)).start : 0,
    );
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
    return {
      text: this.#comment === undefined ? lines : blankComments(Buffer.from(lines), this.#comment),
      isWhole,
      // Without all the lines before it, only the scan can say where it is.
      failure: start === 0 && this.#footer.lines === 0 ? failure : undefined,
    };
  }

  parser<Outcome extends ParsedChunk>(code: PartCode, reading: object): ChunkParser<Outcome> {
    return {
      input: this.input,
      skippedBytes: this.#skippedBytes,
      footer: this.#footer,
      code,
      prepare: () => ({ comment: this.#comment, ...reading }),
    };
  }
}
