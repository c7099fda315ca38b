// The messages for JSON that is malformed.

import { MAX_NESTING } from "../../columns/types.ts";
import type { SpillwayError } from "../../errors/spillway-error.ts";
import { JSON_ARRAY, JSON_LINES } from "../../kernels/layout/text.ts";
import { errorAtLine, SKIP_REMEDY } from "../text/bad-rows.ts";

const SHOWN_BYTES = 40;
const ONE_A_LINE = "NDJSON has one whole object on each line";
const PASS_OVER = "Pass over other lines with { comment }, { skipRows } or { footerRows }.";
const STRING_OR_SCALAR = /^(?:"(?:[^"\\]|\\.)*"|[^\s,\]}"[{]+)/;

export const TOO_DEEP_PROBLEM = `a value is nested more than ${MAX_NESTING} deep, which is the most that can be read.`;

/** The key or value that begins at `at`, or the start of it. */
export function excerpt(line: Buffer, at: number): string {
  const text = line.toString("utf8", at, at + SHOWN_BYTES);
  const shown = STRING_OR_SCALAR.exec(text)?.[0] ?? text;
  const isCut = shown === text && at + SHOWN_BYTES < line.length;
  return shown.replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1)) + (isCut ? "…" : "");
}

/** Where a line may be all of the input, the byte is given too. */
export function errorInJson(
  { label, layout, line, position }: { label: string; layout: number; line: number; position: number },
  problem: string,
): SpillwayError {
  return errorAtLine(
    label,
    line,
    layout === JSON_LINES ? problem : `at byte ${position + 1} of the text, ${problem}`,
  );
}

function lineProblem(line: Buffer, at: number): string {
  if (at === 0) return `it begins with ${excerpt(line, 0)}, and ${ONE_A_LINE}. ${PASS_OVER}`;
  if (at >= line.length) {
    return `it ends before its object does. ${ONE_A_LINE}: check that it is not cut short, or compact it with jq -c.`;
  }
  return `it is not valid JSON at ${excerpt(line, at)} (byte ${at + 1} of its object). ${ONE_A_LINE}.`;
}

/** @param row from its start: a line without its end, or in the other layouts all the text that follows */
export function syntaxProblem(row: Buffer, at: number, layout: number): string {
  if (layout === JSON_LINES) return `${lineProblem(row, at)} ${SKIP_REMEDY}`;
  if (at >= row.length)
    return `it ends before its ${layout === JSON_ARRAY ? "array" : "object"} does. Check that it is not cut short.`;
  const [before, shown] = [row.toString("latin1", 0, at), excerpt(row, at)];
  if (before.includes("{")) return `it is not valid JSON at ${shown}.`;
  if (layout !== JSON_ARRAY) return `${shown} stands where an object should begin. ${PASS_OVER}`;
  if (before.includes("]")) return `${shown} follows the end of the array, and an input may hold only one.`;
  if (before.trim() === "") return `a comma or the array's end is missing before ${shown}.`;
  if (shown.startsWith("]")) return "a comma follows the array's last element. Remove it.";
  return `the array has ${shown} where an object should begin. Each of its elements is a row, and must be an object.`;
}
