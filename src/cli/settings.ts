// Turns flags into the library's options, and finds the text of the query.

import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { messageOf } from "../../errors/messages.ts";
import { EngineCore } from "../execution/engine-core.ts";
import { checkChoice, invalid, toType } from "../options/check.ts";
import { csvSettings } from "../options/csv-read-options.ts";
import { type EngineOptions, type EngineSettings, engineSettings } from "../options/engine-options.ts";
import { INPUT_FORMATS, type InputFormatName } from "../read/input-formats.ts";
import type { ReadOptions } from "../read/sources.ts";
import { chooseTarget, type OutputTarget } from "./deliver.ts";
import { type Flags, UsageError } from "./flags.ts";
import { describeUsage } from "./wording.ts";

interface Settings {
  readonly engine: EngineSettings;
  readonly stdin: ReadOptions;
  readonly target: OutputTarget;
}

function toCount(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (!/^\d+$/.test(text)) throw invalid(flag, "a whole number, 0 or more", text);
  return Number(text);
}

function engineOptions(flags: Flags): EngineOptions {
  return {
    memoryLimit: flags["memory-limit"],
    threads: toCount("--threads", flags.threads),
    spill: {
      directory: flags["spill-dir"],
      compression: flags["spill-compression"] as EngineSettings["spill"]["compression"],
      limit: flags["spill-limit"],
    },
  };
}

function toSchemaEntry(text: string): [name: string, type: string] {
  // A name may have an equals sign, and a type has one only inside quotes.
  const [, name, type] = /^(.*)=((?:[^="]|"[^"]*")+)$/s.exec(text) ?? [];
  if (type === undefined) throw invalid("--stdin-type", "NAME=TYPE, such as zip=string", text);
  toType("--stdin-type", type);
  return [name, type];
}

/** One format for all columns, or `NAME=FORMAT` for each. */
function toDateFormat(texts: readonly string[] = []): ReadOptions["dateFormat"] {
  const named = texts.filter((text) => text.includes("="));
  if (named.length === 0) return texts.at(-1);
  if (named.length < texts.length)
    throw new UsageError(
      "--stdin-date-format is either one format for all columns, or NAME=FORMAT for each.",
    );
  return Object.fromEntries(named.map((text) => text.split(/=(?=[^=]*$)/)));
}

function stdinOptions(flags: Flags): ReadOptions {
  const { "stdin-format": format, "stdin-header": header, "stdin-delimiter": delimiter } = flags;
  checkChoice("--stdin-format", format, Object.keys(INPUT_FORMATS));
  checkChoice("--stdin-header", header, ["yes", "no"]);
  checkChoice("--stdin-on-bad-row", flags["stdin-on-bad-row"], ["error", "skip"]);
  const options = {
    format: format as InputFormatName | undefined,
    schema: Object.fromEntries(flags["stdin-type"]?.map(toSchemaEntry) ?? []),
    delimiter: delimiter === "\\t" ? "\t" : delimiter,
    header: header === undefined ? undefined : header === "yes",
    nullValues: flags["stdin-null"],
    columns: flags["stdin-columns"]?.split(","),
    dateFormat: toDateFormat(flags["stdin-date-format"]),
    decimalSeparator: flags["stdin-decimal-separator"] as ReadOptions["decimalSeparator"],
    skipRows: toCount("--stdin-skip-rows", flags["stdin-skip-rows"]),
    footerRows: toCount("--stdin-footer-rows", flags["stdin-footer-rows"]),
    comment: flags["stdin-comment"],
    quote: flags["stdin-quote"],
    escape: flags["stdin-escape"],
    keepEmptyRows: flags["stdin-keep-empty-rows"],
    escapeFormulas: flags["stdin-no-escape-formulas"] ? false : undefined,
    onBadRow: flags["stdin-on-bad-row"] as "error" | "skip" | undefined,
    padRows: flags["stdin-pad-rows"],
    encoding: flags["stdin-encoding"],
  };
  csvSettings(options, ",");
  return options;
}

/** The library checks the values. */
export function settingsOf(flags: Flags): Settings {
  try {
    return {
      engine: engineSettings(engineOptions(flags)),
      stdin: stdinOptions(flags),
      target: chooseTarget(flags, toCount("--max-rows", flags["max-rows"])),
    };
  } catch (thrown) {
    throw new UsageError(describeUsage(thrown));
  }
}

/** The engine that --spark asks for. */
export async function sparkCore(address: string, flags: Flags): Promise<EngineCore> {
  const idle = Object.keys(flags).find((name) => /^(memory-limit|threads|spill-|stdin-)/.test(name));
  if (idle) throw new UsageError(`--spark takes no --${idle}, since the cluster does the work.`);
  const { CLIENT_OPTIONS, SparkBackEnd } = await import("../spark/back-end.ts");
  try {
    return new EngineCore(engineSettings(CLIENT_OPTIONS), new SparkBackEnd(address));
  } catch (thrown) {
    throw new UsageError(messageOf(thrown));
  }
}

async function readQuery(file: string): Promise<string> {
  try {
    const bytes = await (file === "-" ? buffer(process.stdin) : readFile(file));
    // This drops a byte-order mark, and refuses bytes that would silently change a literal.
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (thrown) {
    throw new UsageError(`Cannot read the query from ${file}: ${messageOf(thrown)}.`);
  }
}

export async function queryOf({ file }: Flags, positionals: readonly string[]): Promise<string> {
  if (file !== undefined && positionals.length > 0)
    throw new UsageError("Give a query or -f FILE, not both.");
  if (positionals.length > 1)
    throw new UsageError(`The query must be one argument, not ${positionals.length}. Put it in quotes.`);
  const text = file === undefined ? positionals[0] : await readQuery(file);
  if (!text?.trim()) throw new UsageError("There is no query. Give one as an argument, or with -f FILE.");
  if (text.includes("\0")) throw new UsageError("The query has a NUL character. It must be UTF-8 text.");
  return text;
}
