import { RowFitter } from "../../../columns/fit-rows.ts";
import { gather } from "../../../columns/gather.ts";
import type { Selection } from "../../../columns/selection.ts";
import { HeapTooSmall } from "../../../functions/evaluate/evaluator.ts";
import { MARKED, UNMARKED } from "../../../kernels/layout/join.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { defineJob } from "../../../runtime/job.ts";
import { givesMatched, givesUnmatched } from "../shape.ts";
import { Matcher, type Probe } from "./matcher.ts";

/** How far a probe has got. The rest of its state is in its scratch. */
export interface Progress {
  stage: "new" | "pairs" | "singles" | "listed";
  /** Rows from here on are left out. */
  end: number;
  /** The most candidates that one walk takes for a row. */
  quota: number;
  /** Pairs that are listed, and how many of them have been given out. */
  listed: number;
  given: number;
  /** Pairs after those, on which the condition has yet to be tried. */
  unchecked: number;
  /** The row that the walk over pairs has reached. No later row has been in any output. */
  row: number;
}

export function isFinished({ stage, listed, given }: Progress): boolean {
  return stage === "listed" && listed === given;
}

interface ProbeStep {
  readonly probe: Probe;
  readonly progress: Progress;
  /** Unset if the batch has still to meet other build rows, so that no row can be called unmatched yet. */
  readonly isLast: boolean;
  readonly batchBytes: number;
  readonly batchRows: number;
  /** Without one, the rows are given as a selection. */
  readonly output: Extent | undefined;
  /** Scratch for a condition that has outgrown the usual. */
  readonly conditionRoom: Extent | undefined;
}

export interface ProbeResult {
  readonly progress: Progress;
  /** Of the batch in `output`. */
  readonly rows: number;
  readonly selection?: Selection;
  /** Set if the next row needs a larger block. */
  readonly neededBytes?: number;
  /** Set if the strings that the condition makes of one pair need more room. */
  readonly lacksConditionRoom?: boolean;
}

/** A job stops after this many, so that a shrink or an abort never waits long. */
const CANDIDATES_PER_JOB = 1 << 20;
/** Listing on for less than the rest is not worth a step. */
const FULL_ENOUGH = 7 / 8;
const NO_QUOTA = 1 << 30;

export function startProgress(rows: number): Progress {
  return { stage: "new", end: rows, quota: NO_QUOTA, listed: 0, given: 0, unchecked: 0, row: 0 };
}

function start(matcher: Matcher, { shape, side, table }: Probe, progress: Progress): void {
  const hasBuildRows = table.slices.count > 1;
  if (hasBuildRows) matcher.findChains();
  matcher.startWalk();
  progress.stage = hasBuildRows ? "pairs" : "singles";
  // Where one match settles a row, each walk takes twice as many candidates for the rows that are left.
  if (!shape.givesPairs && shape[side].singles) progress.quota = 1;
}

/** Gives the number of candidates. */
function listPairs(matcher: Matcher, { probe: { shape }, progress, conditionRoom }: ProbeStep): number {
  const candidates =
    progress.unchecked || matcher.listCandidates(progress.listed, progress.end, progress.quota);
  progress.row = matcher.row;
  progress.unchecked = matcher.keepEqualKeys(progress.listed, candidates);
  const matches = matcher.keepByCondition(progress.listed, progress.unchecked, conditionRoom);
  progress.unchecked = 0;
  matcher.mark(progress.listed, matches);
  if (shape.givesPairs) progress.listed += matches;
  if (matcher.row >= progress.end) {
    if (matcher.leftSome) progress.quota = Math.min(2 * progress.quota, NO_QUOTA);
    else progress.stage = "singles";
    matcher.startWalk();
  }
  progress.row = matcher.row;
  return candidates;
}

function listSingles(matcher: Matcher, { probe, progress, isLast }: ProbeStep): void {
  const side = probe.shape[probe.side];
  const due = (givesMatched(side) ? MARKED : 0) | (givesUnmatched(side) && isLast ? UNMARKED : 0);
  if (due) progress.listed += matcher.listSingles(progress.listed, progress.end, due);
  if (!due || matcher.row >= progress.end) progress.stage = "listed";
}

function list(matcher: Matcher, step: ProbeStep): void {
  const { probe, progress } = step;
  let effort = CANDIDATES_PER_JOB;
  while (progress.stage === "pairs" && progress.listed < probe.capacity * FULL_ENOUGH && effort > 0) {
    effort -= listPairs(matcher, step);
  }
  if (progress.stage === "singles") listSingles(matcher, step);
}

/** Takes a batch on past a table, as far as makes one batch of output. */
export const probeJob = defineJob("join probe", (machine, input: ProbeStep): ProbeResult => {
  const { probe, output } = input;
  const progress = { ...input.progress };
  const matcher = new Matcher(machine, probe);
  if (progress.stage === "new") start(matcher, probe, progress);
  progress.listed -= progress.given;
  matcher.shiftPairs(progress.given, progress.listed);
  progress.given = 0;

  try {
    list(matcher, { ...input, progress });
  } catch (thrown) {
    if (thrown instanceof HeapTooSmall) return { progress, rows: 0, lacksConditionRoom: true };
    throw thrown;
  }
  if (progress.listed === 0) return { progress, rows: 0 };

  const selection = matcher.select(probe.shape.output, 0, Math.min(progress.listed, input.batchRows));
  const { rows: most, bytes } = new RowFitter(machine, selection).fitOrOne(0, input.batchBytes);
  // A full batch and a scrap would become one more scrap in each join that follows.
  const rows = Math.ceil(progress.listed / Math.ceil(progress.listed / most));
  if (output && bytes > output.size) return { progress, rows: 0, neededBytes: bytes };
  progress.given = rows;
  if (output === undefined) return { progress, rows: 0, selection: { ...selection, rows } };
  gather(machine, selection, 0, rows, output);
  return { progress, rows };
});
