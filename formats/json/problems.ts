import { MAX_NESTING } from "../../columns/limits.ts";

const SHOWN_BYTES = 40;
const ONE_A_LINE = "NDJSON has one whole object on each line";
const STRING_OR_SCALAR = /^(?:"(?:[^"\\]|\\.)*"|[^\s,\]}"[{]+)/;

export const TOO_DEEP_PROBLEM = `a value is nested more than ${MAX_NESTING} deep, which is the most that can be read.`;

/** The key or value that begins at `at`, or the start of it. */
export function excerpt(line: Buffer, at: number): string {
  const text = line.toString("utf8", at, at + SHOWN_BYTES);
  const shown = STRING_OR_SCALAR.exec(text)?.[0] ?? text;
  const isCut = shown === text && at + SHOWN_BYTES < line.length;
  return shown.replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1)) + (isCut ? "…" : "");
}

/** @param line from its first character that is not blank, and without its end */
export function syntaxProblem(line: Buffer, at: number): string {
  if (at === 0 && line.toString("latin1", 0, 1) === "[") {
    return `it holds a JSON array, and ${ONE_A_LINE}. Convert it, for example with jq -c '.[]'.`;
  }
  if (at === 0) {
    const remedy = "Pass over other lines with { comment }, { skipRows } or { footerRows }.";
    return `it begins with ${excerpt(line, 0)}, and ${ONE_A_LINE}. ${remedy}`;
  }
  if (at >= line.length) {
    return `it ends before its object does. ${ONE_A_LINE}: check that it is not cut short, or compact it with jq -c.`;
  }
  return `it is not valid JSON at ${excerpt(line, at)} (byte ${at + 1} of its object). ${ONE_A_LINE}.`;
}
