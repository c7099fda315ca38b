import { siftCsv } from "../../../formats/csv/bad-rows.ts";
import {
  type CsvBatch,
  type CsvChunk,
  inferCsvJob,
  parseCsvJob,
  sumCsvJob,
} from "../../../formats/csv/jobs.ts";
import { unclosedQuoteProblem } from "../../../formats/csv/malformed.ts";
import { rulesOf } from "../../../formats/csv/settings.ts";
import { addSums, hasTotals, isRowCount, labelledRow, type Sums } from "../../../formats/csv/totals.ts";
import type { ParsedChunk } from "../../../formats/text/chunk.ts";
import { errorAtLine } from "../../../formats/text/errors.ts";
import type { Sieve } from "../../../formats/text/sieve.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { PartCode } from "../../../runtime/task.ts";
import type { ChunkParser } from "../text/chunk-parser.ts";
import { textSource } from "../text/parse-task.ts";
import type { CsvPart } from "./survey.ts";

const PLAIN_TOTAL = /^(?:grand )?totals?:?$/i;

function findRowsEnd({ kernels }: Machine, { address, size }: Extent, { dialect }: CsvChunk): number {
  return kernels.findCsvRowsEnd(address, size, ...rulesOf(dialect));
}

function sift(machine: Machine, { chunk, dialect }: CsvChunk, sieve: Sieve): undefined {
  if (dialect.checks) siftCsv(machine, chunk, dialect, sieve);
}

export const csvSources = {
  parse: textSource(parseCsvJob, {
    findRowsEnd,
    sift,
    isNews: ({ mayEndInTotals, sums }) => mayEndInTotals === true || sums !== undefined,
  }),
  infer: textSource(inferCsvJob, {
    findRowsEnd,
    sift,
    isNews: ({ findings }, { bases }) =>
      findings.some(({ evidence }, at) => evidence.some((word, place) => word !== bases[at].evidence[place])),
  }),
  sum: textSource(sumCsvJob, { findRowsEnd, sift, isNews: () => true }),
};

/** Whether the text ends within quotes before a line ends outside them. */
async function endsInQuotes(texts: AsyncIterable<Buffer>, mark: string): Promise<boolean> {
  let isQuoted = false;
  for await (const text of texts) {
    for (let at = 0; at < text.length; ) {
      const quote = text.indexOf(mark, at);
      const run = text.subarray(at, quote < 0 ? text.length : quote);
      if (!isQuoted && (run.includes("\n") || run.includes("\r"))) return false;
      if (quote >= 0) isQuoted = !isQuoted;
      at += run.length + 1;
    }
  }
  return isQuoted;
}

/** Reads the fields at these places of one input with one of the sources above. */
export function csvParser<Outcome extends ParsedChunk>(
  { input, dialect, skippedBytes, footer }: CsvPart,
  places: readonly number[],
  code: PartCode,
  reading: () => object = () => ({}),
): ChunkParser<Outcome> {
  return {
    input,
    skippedBytes,
    footer,
    code,
    prepare: () => ({ dialect, places, ...reading() }),
    async checkLongRow(texts, line) {
      if (dialect.quote !== "" && (await endsInQuotes(texts, dialect.quote)))
        throw errorAtLine(input.label, line, unclosedQuoteProblem(dialect));
    },
  };
}

/** Refuses a last row of totals, or a count of the rows. An input is read again only if that row has a label. */
export function refusingFooter(part: CsvPart, parser: ChunkParser<CsvBatch>): ChunkParser<CsvBatch> {
  const { input, footer, names } = part;
  let mayEndInTotals = false;
  let sums: Sums | undefined;
  return {
    ...parser,
    note(outcome) {
      // Of earlier chunks it hears only those that may. That can cost a needless pass, where the last has only notes.
      mayEndInTotals = outcome.mayEndInTotals ?? mayEndInTotals;
      sums = addSums(sums, outcome.sums);
    },
    async checkEnd(reread, hasSkipped) {
      if (mayEndInTotals) {
        mayEndInTotals = false;
        const note = (outcome: CsvBatch): void => {
          sums = addSums(sums, outcome.sums);
        };
        await reread({ ...csvParser(part, [...names.keys()], csvSources.sum), note });
      }
      const row = sums && labelledRow(sums);
      if (!sums || !row) return;
      const isCount = names.length === 1 && isRowCount(row.label);
      // With rows left out, the sums cannot be checked.
      const isSum = hasTotals(row) || (hasSkipped && PLAIN_TOTAL.test(row.label));
      if (!isCount && !isSum) return;
      const problem = isCount
        ? "counts the rows above"
        : `${hasTotals(row) ? "has" : "may have"} the sums of the rows above, which would count twice`;
      const remedy =
        footer.lines === 0
          ? `Pass { footerRows: ${sums.lastLine - row.line + 1} } to leave it out`
          : "Raise { footerRows } to leave it out too";
      throw errorAtLine(
        input.label,
        row.line,
        `the last row, ${JSON.stringify(row.label)}, ${problem}. ${remedy}, or pass { footerRows: 0 } to read it as data.`,
      );
    },
  };
}
