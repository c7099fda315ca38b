/// <reference path="./picomatch.d.ts" />
import picomatch from "picomatch";
import { isHidden } from "../formats/hive/folder-names.ts";

// A pattern as steps of one name each, for any store's search.

const ANY_DEPTH = "**";
const INNERMOST_CHOICE = /(?<!\\)\{([^{}]*,[^{}]*)\}/;
const MATCHING = { dot: true, noextglob: true, nonegate: true, posix: true, windows: false };

/** One name of a pattern, and what must lie below it. */
export interface GlobStep {
  /** As the pattern has it. */
  readonly name: string;
  readonly isAnyDepth: boolean;
  readonly isParent: boolean;
  matches(entry: { readonly name: string; readonly isFolder: boolean }): boolean;
  readonly next: GlobStep | undefined;
}

/** A choice may span folders, as in `{2025,old/2024}`. */
export function expandChoices(pattern: string): string[] {
  const found = INNERMOST_CHOICE.exec(pattern);
  if (found === null) return [pattern];
  const [before, after] = [pattern.slice(0, found.index), pattern.slice(found.index + found[0].length)];
  return found[1].split(",").flatMap((choice) => expandChoices(before + choice + after));
}

function stepOf(next: GlobStep | undefined, name: string): GlobStep {
  if (name === ANY_DEPTH && next === undefined) return stepOf(stepOf(undefined, "*"), name);
  // Round brackets, as in "report (1)*.csv", would otherwise be groups.
  const isMatch = picomatch(name.replaceAll(/(?<!\\)[()]/g, "\\$&"), MATCHING);
  const asksForHidden = isHidden(name, false);
  return {
    name,
    isAnyDepth: name === ANY_DEPTH,
    isParent: name === "..",
    matches: (entry) => (asksForHidden || !isHidden(entry.name, entry.isFolder)) && isMatch(entry.name),
    next,
  };
}

export function firstSteps(pattern: string): GlobStep[] {
  return [...new Set(expandChoices(pattern))].flatMap(
    (choice) => choice.split("/").filter(Boolean).reduceRight(stepOf, undefined) ?? [],
  );
}

/** Whether the steps lead through the folders among `names` to the last, which is a file. */
export function leadsTo(step: GlobStep | undefined, names: readonly string[], at = 0): boolean {
  if (step === undefined || at === names.length) return step === undefined && at === names.length;
  const isFolder = at < names.length - 1;
  const below = step.isAnyDepth ? step : step.next;
  if (step.isAnyDepth && leadsTo(step.next, names, at)) return true;
  return step.matches({ name: names[at], isFolder }) && leadsTo(below, names, at + 1);
}
