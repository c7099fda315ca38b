// The command's flags, and its help.

import { parseArgs } from "node:util";
import { suggestName } from "../../errors/messages.ts";

const FLAGS = {
  file: { type: "string", short: "f" },
  output: { type: "string", short: "o" },
  format: { type: "string" },
  compression: { type: "string" },
  "partition-by": { type: "string", multiple: true },
  existing: { type: "string" },
  bom: { type: "boolean" },
  "no-escape-formulas": { type: "boolean" },
  "max-rows": { type: "string" },
  "memory-limit": { type: "string", short: "m" },
  threads: { type: "string" },
  "spill-dir": { type: "string" },
  "spill-compression": { type: "string" },
  "spill-limit": { type: "string" },
  "stdin-format": { type: "string" },
  "stdin-type": { type: "string", multiple: true },
  "stdin-delimiter": { type: "string" },
  "stdin-header": { type: "string" },
  "stdin-null": { type: "string", multiple: true },
  "stdin-columns": { type: "string" },
  "stdin-date-format": { type: "string", multiple: true },
  "stdin-decimal-separator": { type: "string" },
  "stdin-skip-rows": { type: "string" },
  "stdin-footer-rows": { type: "string" },
  "stdin-comment": { type: "string" },
  "stdin-quote": { type: "string" },
  "stdin-escape": { type: "string" },
  "stdin-keep-empty-rows": { type: "boolean" },
  "stdin-no-escape-formulas": { type: "boolean" },
  "stdin-on-bad-row": { type: "string" },
  "stdin-pad-rows": { type: "boolean" },
  "stdin-encoding": { type: "string" },
  "stdin-once": { type: "boolean" },
  spark: { type: "string" },
  stats: { type: "boolean" },
  explain: { type: "boolean" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "V" },
} as const;

/** A query may begin with a comment, which is no flag. */
const COMMENT = /^--(\s|[^=]*\n)/;

export type Flags = ReturnType<typeof parseArgs<{ options: typeof FLAGS }>>["values"];

/** The command line is wrong, and not the query. */
export class UsageError extends Error {}

export function parseFlags(given: readonly string[]): { values: Flags; positionals: string[] } {
  const args = given.map((argument, index) =>
    COMMENT.test(argument) && given[index - 1] !== "--stdin-comment" ? ` ${argument}` : argument,
  );
  // The strict parser would find the same mistakes, but explains them to programmers.
  const { values, positionals, tokens } = parseArgs({ args, options: FLAGS, strict: false, tokens: true });
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const { name, rawName, value, inlineValue } = token;
    if (!Object.hasOwn(FLAGS, name)) {
      const known = Object.keys(FLAGS).map((flag) => `--${flag}`);
      throw new UsageError(
        `There is no flag ${rawName}.${name.length > 1 ? suggestName(rawName, known) : ""}`,
      );
    }
    if (FLAGS[name as keyof Flags].type === "boolean") {
      if (value !== undefined) throw new UsageError(`${rawName} takes no value.`);
    } else if (
      value === undefined ||
      (value === "" && name !== "stdin-quote") ||
      (!inlineValue && /^--?[a-z]/i.test(value))
    ) {
      throw new UsageError(`${rawName} needs a value.`);
    }
  }
  return { values: values as Flags, positionals };
}

export const HELP = `Usage: spillway [flags] "SELECT ..."
       spillway [flags] -f FILE

Runs a SQL query within a memory limit, and spills the rest to disk. A table is
stdin, or a quoted path, folder, glob, or http:, https: or s3: address (Parquet,
Arrow, CSV, TSV, JSON). DESCRIBE, SUMMARIZE or EXPLAIN [ANALYZE] may come first.

Query
  -f, --file FILE             read the query from FILE; - is standard input
      --explain               print the plan, and do not run it
      --stats                 print each operator's rows, time, memory and spill
      --spark URL             run it on Apache Spark 4, at sc://host:port; paths
                              are then the cluster's

Result (by default a table on a terminal, and CSV in a pipe)
  -o, --output FILE           write it to FILE, in the format of its extension
      --format FORMAT         table, csv, tsv, ndjson, arrow or parquet
      --compression C         gzip, zstd or none; for Parquet also snappy
      --partition-by COLUMNS  make -o a folder of key=value folders: year,day
      --existing MODE         if that folder has data: error (the default),
                              replace, replacePartitions or append
      --bom                   begin CSV or TSV with a byte-order mark, for Excel
      --no-escape-formulas    put no apostrophe before text such as =1+2
      --max-rows N            the most rows that a table shows (40)

Resources
  -m, --memory-limit SIZE     such as 64MiB or 1.5GB (a quarter of the memory)
      --threads N             worker threads (the cores available)
      --spill-dir FOLDER      where to spill (the temporary folder)
      --spill-compression C   auto, none, lz4 or zstd (auto)
      --spill-limit SIZE      the most to have on disk at one time (no limit)

Standard input (by default most of this is detected)
      --stdin-format FORMAT   csv, tsv, ndjson, arrow or parquet
      --stdin-type NAME=TYPE  a column's type, such as zip=string; repeatable
      --stdin-delimiter CHAR  what parts the fields
      --stdin-header yes|no   whether the first row names the columns
      --stdin-null TEXT       a value that means null, such as NA; repeatable
      --stdin-columns NAMES   names for all the columns, such as id,amount
      --stdin-date-format F   such as DD/MM/YYYY; or NAME=F, repeatable
      --stdin-decimal-separator CHAR
                              . or ,
      --stdin-skip-rows N     lines to pass over at the start
      --stdin-footer-rows N   lines to pass over at the end
      --stdin-comment TEXT    pass over the lines that begin with this
      --stdin-quote CHAR      what encloses a field ("); '' for nothing
      --stdin-escape CHAR     what comes before a quote within quotes (")
      --stdin-keep-empty-rows read a line of only delimiters as nulls
      --stdin-no-escape-formulas
                              keep the apostrophe of text such as '=1+2
      --stdin-on-bad-row MODE error (the default), or skip such rows
      --stdin-pad-rows        fill a short row with nulls
      --stdin-encoding LABEL  such as windows-1252 or shift_jis (utf-8)
      --stdin-once            keep no copy of a pipe on disk; a value that does
                              not fit the types of the first rows is an error

  -h, --help                  print this
  -V, --version               print the version

Examples
  spillway "select * from 'orders.parquet' limit 10"
  spillway -m 64MiB "select * from 'logs/*.csv' order by at" -o sorted.parquet
  cat events.ndjson.gz | spillway "select kind, count(*) from stdin group by 1"
  spillway "summarize from read_csv('sales.csv', delim = ';', nullstr = 'NA')"
  spillway -f report.sql --format ndjson --stats > report.ndjson

Exit status: 0 on success, 1 if the query failed, 2 for wrong usage.
`;
