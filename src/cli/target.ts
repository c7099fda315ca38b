import {
  formatOfPath,
  GZIP_EXTENSION,
  isBinary,
  OUTPUT_FORMAT_NAMES,
  type OutputFormatName,
} from "../io/output-formats.ts";
import { checkChoice } from "../options/check.ts";
import { type Flags, UsageError } from "./flags.ts";

/** What becomes of the query. */
export type Target =
  | { readonly kind: "plan" }
  | { readonly kind: "table"; readonly maxRows: number }
  | { readonly kind: "stdout"; readonly format: OutputFormatName }
  | { readonly kind: "file"; readonly format: OutputFormatName; readonly path: string };

const STDOUT_PATHS = ["-", "/dev/stdout"];
const USUAL_MAX_ROWS = 40;

function fileTarget(path: string, format = formatOfPath(path)): Target {
  if (format === undefined)
    throw new UsageError(
      `Cannot tell the format of ${path}. Pass --format, one of ${OUTPUT_FORMAT_NAMES.join(", ")}.`,
    );
  if (isBinary(format) && GZIP_EXTENSION.test(path))
    throw new UsageError(`Only text is written as .gz, and ${format} is not text.`);
  return { kind: "file", format, path };
}

function resultTarget(flags: Flags, maxRows: number): Target {
  checkChoice("--format", flags.format, ["table", ...OUTPUT_FORMAT_NAMES]);
  const format = flags.format as OutputFormatName | "table" | undefined;
  const { isTTY } = process.stdout;
  if (flags.output !== undefined && !STDOUT_PATHS.includes(flags.output)) {
    if (format === "table") throw new UsageError("A table leaves out rows, so -o does not write one.");
    return fileTarget(flags.output, format);
  }
  if (format === "table" || (format === undefined && isTTY)) return { kind: "table", maxRows };
  if (format !== undefined && isTTY && isBinary(format))
    throw new UsageError(`The ${format} format is binary, and not for a terminal. Use -o FILE, or a pipe.`);
  return { kind: "stdout", format: format ?? "csv" };
}

export function chooseTarget(flags: Flags, maxRows = USUAL_MAX_ROWS): Target {
  if (flags.explain && flags.stats)
    throw new UsageError("--explain does not run the query, so there would be no --stats. Give one of them.");
  const target = resultTarget(flags, maxRows);
  return flags.explain ? { kind: "plan" } : target;
}
