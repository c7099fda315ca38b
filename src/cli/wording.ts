// The library's messages name its options. Here they are made to name the command's flags.

import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { printable } from "./terminal.ts";

const FLAG_OF_OPTION = new Map([
  ["memoryLimit", "-m"],
  ["spill.directory", "--spill-dir"],
  ["spill.compression", "--spill-compression"],
  ["spill.limit", "--spill-limit"],
  ["schema", "--stdin-type"],
  ["delimiter", "--stdin-delimiter"],
  ["header", "--stdin-header"],
  ["nullValues", "--stdin-null"],
  ["dateFormat", "--stdin-date-format"],
  ["encoding", "--stdin-encoding"],
  ["columns", "--stdin-columns"],
  ["decimalSeparator", "--stdin-decimal-separator"],
  ["skipRows", "--stdin-skip-rows"],
  ["footerRows", "--stdin-footer-rows"],
  ["comment", "--stdin-comment"],
  ["quote", "--stdin-quote"],
  ["escape", "--stdin-escape"],
  ["keepEmptyRows", "--stdin-keep-empty-rows"],
  ["escapeFormulas", "--stdin-no-escape-formulas"],
  ["onBadRow", "--stdin-on-bad-row"],
  ["padRows", "--stdin-pad-rows"],
  ["compression", "--compression"],
  ["partitionBy", "--partition-by"],
  ["existing", "--existing"],
  ["bom", "--bom"],
]);
const STRING = /"(?:[^"\\]|\\.)*"/.source;
/** As in `{ quote }`, `{ header: false }`, `{ nullValues: ["NA"] }` or `{ schema: { "zip": "string" } }`. */
const OPTION = new RegExp(
  `\\{ (\\w+)(?:: (?:\\[?(${STRING}|\\w+)\\]?|\\{ (${STRING}): (${STRING}|…) \\}))? \\}`,
  "g",
);
const AS_ARGUMENTS = "Options follow the path, in read_csv(path, …) or read_json(path, …).";
/** The line of the query that ends a message, and the spaces before the caret under it. */
const EXCERPT = /\n(line \d+: [^\n]*)\n( *)\^$/;

function flagOf(option: string): string {
  return FLAG_OF_OPTION.get(option) ?? option;
}

function forShell(word: string): string {
  return /^[\w=.,/…][\w=.,/…-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function unquoted(text: string): string {
  return text.startsWith('"') ? JSON.parse(text) : text;
}

/** For a match of `OPTION`. */
function asFlag(whole: string, option: string, value?: string, name?: string, valueOfName = ""): string {
  const flag = FLAG_OF_OPTION.get(option);
  if (flag === undefined) return whole;
  if (name !== undefined) return `${flag} ${forShell(`${unquoted(name)}=${unquoted(valueOfName)}`)}`;
  if (option === "header" && value) return `${flag} ${value === "true" ? "yes" : "no"}`;
  if (value === undefined || value === "true" || value === "false") return flag;
  // After a space, a value that begins with a dash would be taken for a flag.
  return `${flag}${/^"-/.test(value) ? "=" : " "}${forShell(unquoted(value))}`;
}

function withFlags(message: string): string {
  return message
    .replaceAll(OPTION, asFlag)
    .replace(/(?<=(?:type|map) in )schema\b|^(?:The )?schema(?= names|: )/, "--stdin-type")
    .replace(/^(?:The )?(dateFormat|partitionBy)\b/, (_, option) => flagOf(option))
    .replace(/(?<=, and )partitionBy(?= is )/, flagOf)
    .replace(/(?<=^The \w+ format )has no option "(\w+)".*/, (_, option) => `takes no ${flagOf(option)}.`);
}

/** For a match of `OPTION`. */
function asArgument(whole: string): string {
  const quoted = (text: string): string => `'${unquoted(text).replaceAll("'", "''")}'`;
  return whole.slice(2, -2).replace(": ", " = ").replaceAll(new RegExp(STRING, "g"), quoted);
}

/** The flags for reading are for standard input alone. */
function withReadingFlags(message: string, isOfStdin: boolean): string {
  const worded = withFlags(message);
  if (isOfStdin || !worded.includes("--stdin-")) return worded;
  return `${message.replaceAll(OPTION, asArgument)} ${AS_ARGUMENTS}`;
}

/** For the value of an option that the library refuses. */
export function describeUsage(thrown: unknown): string {
  return withFlags(messageOf(thrown))
    .replace(/^\S+(?= must be)/, flagOf)
    .replace(/^The option existing needs partitionBy/, "--existing needs --partition-by")
    .replace(
      /^For (\w+), write\(\) has no option "(\w+)".*/,
      (_, format, option) => `The ${format} format takes no ${flagOf(option).replace("stdin-", "")}.`,
    );
}

function reworded({ code }: SpillwayError, message: string, isOfStdin: boolean): string {
  if (code === "MEMORY_LIMIT" || code.startsWith("SPILL_"))
    return message
      .replace(" (a SQL query)", "")
      .replaceAll(/(?<= )(?:memoryLimit|spill\.(?:directory|compression|limit))\b/g, flagOf);
  return withReadingFlags(message, isOfStdin)
    .replace(
      /Pass \{ format \}.*/,
      "Name its reader: read_csv(path), read_ndjson(path) or read_parquet(path).",
    )
    .replace("The stream closed before the whole result was written", "Could not write the result")
    .replace("give a pipe to engine.from, as a stream", "give a pipe as standard input")
    .replace("Run the query with Engine", "Run the query without --spark")
    .replace("Register it, or put a path in single quotes.", "Put a path in single quotes.")
    .replace(" Register engine.read(address, { headers }) as a table.", "")
    .replace(
      /Pass (?:an array|\{ \w+: … \}) after the text of the query\./,
      "The command takes no parameters.",
    )
    .replace(
      /^An iterator or stream given .*/,
      "With --stdin-once, a query can name standard input only once.",
    );
}

/**
 * What to print for a failed query.
 *
 * @param relabel gives standard input its name in a text
 */
export async function describeFailure(thrown: unknown, relabel: (text: string) => string): Promise<string> {
  const whole = messageOf(thrown);
  if (!(thrown instanceof SpillwayError)) return printable(whole);
  const excerpt = EXCERPT.exec(whole);
  const problem = relabel(whole.slice(0, excerpt?.index));
  const isOfStdin = /standard input|\/dev\/stdin|^The \w+ format|^schema: /.test(problem);
  const text = printable(reworded(thrown, problem, isOfStdin));
  if (!excerpt) return text;
  // The caret was placed by counting characters, some of which are wide on a terminal.
  const { widthOf } = await import("./width.ts");
  const [, line, indent] = excerpt;
  const before = printable([...line].slice(0, indent.length).join(""));
  return `${text}\n${printable(line)}\n${" ".repeat(widthOf(before))}^`;
}
