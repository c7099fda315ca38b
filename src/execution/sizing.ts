// Choices that depend on the memory limit: the size of batches, the room for a long value, and who writes the result.

import { poolExtent } from "../../memory/shared-memory.ts";
import { blockSize, clamp, KiB, MiB, total } from "../../memory/sizes.ts";
import type { Operator, Sizing } from "../../operators/operator.ts";
import type { ResultSink } from "../../operators/output/sink.ts";
import type { ScanOperator } from "../../operators/scan/source.ts";
import { preorder } from "../logical/walk.ts";

/** Below the least, fixed costs swamp the work; above the most, missing the cache costs more than they do. */
const BATCH_BYTES = { least: 8 * KiB, forSmallInput: 64 * KiB, most: 4 * MiB };
/** Without workers, the host waits for each batch. */
const MOST_BYTES_IN_PLACE = MiB;
const BATCHES_PER_LIMIT = 32;
/** The part of the spare memory that larger batches may add to a plan's minimum. */
const MINIMUM_PART = 1 / 4;
/** A plan that needs more of the limit than this has no room left for batches of a useful size. */
const CROWDED_PART = 3 / 4;
/** However crowded the pool, batches may add this part to the least minimum: the smallest are many times slower. */
const REDUCED_EXTRA_PART = 1 / 4;
const CURSOR_BYTES = { least: 64 * KiB, mostPart: 1 / 8 };

type Steps = readonly Pick<Operator, "minimumBytes">[];

interface Setting {
  readonly memoryLimit: number;
  readonly threads: number;
  readonly estimatedBytes: number;
  /** What the minimum should keep within, if batches of a useful size allow. */
  readonly mostBytes?: number;
}

function minimumAt(steps: Steps, sizing: Sizing): number {
  return total(steps, (step) => blockSize(step.minimumBytes(sizing)));
}

/** Scans are bounded only in a crowded plan, since they then spill, and no more tightly than it takes. */
function chooseCursors(steps: Steps, memoryLimit: number, tasks: number): Pick<Sizing, "cursorBytes"> {
  const choices: Pick<Sizing, "cursorBytes">[] = [{}];
  for (let bytes = memoryLimit * CURSOR_BYTES.mostPart; bytes >= CURSOR_BYTES.least; bytes /= 2)
    choices.push({ cursorBytes: Math.floor(bytes) });
  const firstWithin = (bytes: number): Pick<Sizing, "cursorBytes"> | undefined =>
    choices.find((choice) => minimumAt(steps, { ...choice, batchBytes: BATCH_BYTES.least, tasks }) <= bytes);
  return (
    firstWithin(memoryLimit * CROWDED_PART) ??
    firstWithin(poolExtent(memoryLimit).size) ??
    choices[choices.length - 1]
  );
}

/** The largest batches that keep the plan's minimum small, so that it can grow and others can run. */
export function chooseSizing(steps: Steps, setting: Setting): Sizing {
  const { memoryLimit, threads, estimatedBytes, mostBytes = Infinity } = setting;
  const tasks = Math.max(threads, 1);
  const wanted = Math.min(
    memoryLimit / BATCHES_PER_LIMIT,
    threads > 0 ? Infinity : MOST_BYTES_IN_PLACE,
    Math.max(estimatedBytes, BATCH_BYTES.forSmallInput),
  );
  let kibibytes = Math.floor(clamp(wanted, BATCH_BYTES.least, BATCH_BYTES.most) / KiB);
  // Sizing a plan takes as long as a small query does, so the usual case is settled at one try.
  const roomy = { batchBytes: kibibytes * KiB, tasks };
  if (minimumAt(steps, roomy) <= Math.min(memoryLimit * MINIMUM_PART, mostBytes)) return roomy;
  const cursors = chooseCursors(steps, memoryLimit, tasks);
  const minimumWith = (batchBytes: number): number => minimumAt(steps, { ...cursors, batchBytes, tasks });
  const leastMinimum = minimumWith(BATCH_BYTES.least);
  const allowed = Math.min(
    leastMinimum + (memoryLimit - leastMinimum) * MINIMUM_PART,
    Math.max(mostBytes, leastMinimum * (1 + REDUCED_EXTRA_PART)),
  );

  while (kibibytes * KiB > BATCH_BYTES.least && minimumWith(kibibytes * KiB) > allowed) {
    kibibytes = Math.floor(kibibytes * 0.75);
  }
  return { ...cursors, batchBytes: Math.max(kibibytes * KiB, BATCH_BYTES.least), tasks };
}

// Measured: the growth that a query needs for one long value, in multiples of that value.

/** A scan holds a value's text or page, perhaps in a block of twice its size, and its batch. */
const TO_READ = 3;
/** Besides. Those that spill hold a value in their workspace, in the windows of a merge, and in their output. */
const TO_PASS_ON: Readonly<Record<string, number | undefined>> = {
  Compute: 1,
  Write: 3,
  Sort: 4.5,
  Filter: 1,
  Head: 4.5,
  Aggregate: 4.5,
  Join: 4.5,
};
/** Only so many of a long plan's operators are at work at once. */
const MOST_COPIES = 14;

export function copiesOfAValue(steps: readonly { readonly name: string }[]): number {
  return Math.min(TO_READ + total(steps, ({ name }) => TO_PASS_ON[name] ?? 0), MOST_COPIES);
}

// Whether tasks write the result themselves.

/** The steps that give no more rows than they are given. A join may make any amount of one morsel. */
const BOUNDED_STEPS = ["Filter", "Compute", "Select", "Union"];
/** The part of the limit that a row group for each task may take. */
const ROW_GROUPS_PART = 1 / 4;
/** With fewer, tasks would be idle for much of the time. */
const LEAST_GROUPS_PER_TASK = 4;

interface PushSetting {
  readonly memoryLimit: number;
  readonly threads: number;
}

function stepInputs({ inputs, consumers }: Operator): Operator[] {
  return inputs.filter((_, place) => consumers?.[place]?.kind === "step");
}

/**
 * Whether the sink should end the plan's last pipeline. Tasks that write in turn work side by side only while each can
 * hold the output of a morsel. Otherwise the batches are better dealt out anew, through a queue.
 */
export function isWorthPushing(
  root: Operator,
  sink: Omit<ResultSink, "consume">,
  { memoryLimit, threads }: PushSetting,
): boolean {
  if (root.produce === undefined) return false;
  const parts: (Operator & Partial<ScanOperator>)[] = preorder(root, stepInputs);
  const tasks = Math.max(threads, 1);
  // Dealing out pays such a sink only where there are too few row groups to keep the tasks busy.
  const hasFewMorsels = ({ rowGroups }: Partial<ScanOperator>): boolean =>
    tasks > 1 &&
    rowGroups?.all !== undefined &&
    rowGroups.all > 0 &&
    rowGroups.all - rowGroups.skipped < LEAST_GROUPS_PER_TASK * tasks;
  if (sink.takesLongMorsels)
    return !parts.filter((part) => stepInputs(part).length === 0).every(hasFewMorsels);
  // A queue also joins the small batches that a filter leaves of a row group.
  const takesRowGroups = sink.canRewind && !parts.some(({ name }) => name === "Filter");
  const fits = (part: (typeof parts)[number]): boolean => {
    const { name, rowGroups, estimatedBytes = Infinity } = part;
    if (stepInputs(part).length > 0) return BOUNDED_STEPS.includes(name);
    // Batches that are fed, and the rounds of a merge.
    if (!part.produce || (part.inputs.length === 1 && part.consumers?.[0]?.kind === "sink")) return true;
    if (!rowGroups?.all) return part.hasShortMorsels === true;
    const each = (rowGroups.all - rowGroups.skipped) / tasks;
    return (
      takesRowGroups === true &&
      each >= LEAST_GROUPS_PER_TASK &&
      estimatedBytes / each <= memoryLimit * ROW_GROUPS_PART
    );
  };
  return sink.isUnordered || parts.every(fits);
}
