import { poolExtent } from "../../memory/shared-memory.ts";
import { blockSize, clamp, KiB, MiB, total } from "../../memory/sizes.ts";
import type { Operator, Sizing } from "../../operators/operator.ts";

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
const LEAN_EXTRA_PART = 1 / 4;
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
    Math.max(mostBytes, leastMinimum * (1 + LEAN_EXTRA_PART)),
  );

  while (kibibytes * KiB > BATCH_BYTES.least && minimumWith(kibibytes * KiB) > allowed) {
    kibibytes = Math.floor(kibibytes * 0.75);
  }
  return { ...cursors, batchBytes: Math.max(kibibytes * KiB, BATCH_BYTES.least), tasks };
}
