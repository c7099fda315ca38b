import type { Conventions } from "../../../formats/csv/evidence.ts";
import { UNCLOSED_QUOTE_PROBLEM } from "../../../formats/csv/fields.ts";
import type { CsvChunk } from "../../../formats/csv/jobs.ts";
import type { ParsedChunk } from "../../../formats/text/chunk.ts";
import { errorAtLine } from "../../../formats/text/errors.ts";
import type { ChunkParser } from "../text/chunk-parser.ts";
import type { CsvPart } from "./survey.ts";

/** Whether the text ends within quotes before a line ends outside them. */
async function endsInQuotes(texts: AsyncIterable<Buffer>): Promise<boolean> {
  let isQuoted = false;
  for await (const text of texts) {
    for (let at = 0; at < text.length; ) {
      const quote = text.indexOf('"', at);
      const run = text.subarray(at, quote < 0 ? text.length : quote);
      if (!isQuoted && (run.includes("\n") || run.includes("\r"))) return false;
      if (quote >= 0) isQuoted = !isQuoted;
      at += run.length + 1;
    }
  }
  return isQuoted;
}

/** Reads the named columns of one input with the job that `run` starts. */
export function csvParser<Outcome extends ParsedChunk>(
  part: CsvPart,
  wanted: readonly { readonly name: string }[],
  conventions: Conventions,
  run: (chunk: CsvChunk) => Promise<Outcome>,
): ChunkParser<Outcome> {
  const { input, dialect, skippedBytes } = part;
  const placeOf = new Map(part.names.map((name, place) => [name, place]));
  const places = wanted.map(({ name }) => placeOf.get(name) ?? -1);
  return {
    input,
    skippedBytes,
    findRowsEnd: ({ kernels }, { address, size }) =>
      kernels.findCsvRowsEnd(address, size, dialect.delimiter.charCodeAt(0)),
    parse: (chunk) => run({ chunk, dialect, places, conventions }),
    async checkLongRow(texts, line) {
      if (await endsInQuotes(texts)) throw errorAtLine(input.label, line, UNCLOSED_QUOTE_PROBLEM);
    },
  };
}
