import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { printable } from "./terminal/printable.ts";

// The library's messages name its options. Here they are made to name the command's flags.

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
]);
const AS_STDIN = "Such flags are for standard input: read the file as the table stdin, with < FILE.";
/** The line of the query that ends a message, and the spaces before the caret under it. */
const EXCERPT = /\n(line \d+: [^\n]*)\n( *)\^$/;

export function flagOf(option: string): string {
  return FLAG_OF_OPTION.get(option) ?? option;
}

function forShell(word: string): string {
  return /^[\w=.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function typeFlag(_: string, name: string, type: string): string {
  return `--stdin-type ${forShell(`${JSON.parse(name)}=${JSON.parse(type)}`)}`;
}

function withReadingFlags(message: string, isOfStdin: boolean): string {
  const withFlags = message
    .replace(/\{ schema: \{ ("(?:[^"\\]|\\.)*"): ("(?:[^"\\]|\\.)*") \} \}/, typeFlag)
    .replace(/\{ dateFormat: "([^"]*)" \}/, "--stdin-date-format $1")
    .replaceAll(/\{ (schema|delimiter|nullValues|encoding) \}/g, (_, option) => flagOf(option))
    .replace(/(?<=(?:type|map) in )schema\b|^(?:The )?schema(?= names|: )/, "--stdin-type")
    .replace(/(?<=^The \w+ format )has no option "(\w+)".*/, (_, option) => `takes no ${flagOf(option)}.`);
  return withFlags === message || isOfStdin ? withFlags : `${withFlags} ${AS_STDIN}`;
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
    .replace(
      /(?<=not a regular file\. Choose another path)\.$/,
      ", or for a pipe or a device use > and not -o.",
    )
    .replace("give a pipe to engine.from, as a stream", "give a pipe as standard input")
    .replace("Register it, or put a path in single quotes.", "Put a path in single quotes.")
    .replace("Register engine.read(path, options) as a table.", "Read it as stdin, with the --stdin flags.")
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
  const { widthOf } = await import("./terminal/width.ts");
  const [, line, indent] = excerpt;
  const before = printable([...line].slice(0, indent.length).join(""));
  return `${text}\n${printable(line)}\n${" ".repeat(widthOf(before))}^`;
}
