import { parseArgs } from "node:util";
import { suggestName } from "../../errors/nearest-name.ts";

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
