import type { Batch } from "../../../columns/batch.ts";
import { blockSize } from "../../../memory/sizes.ts";
import type { Operator, OperatorContext, Sizing } from "../../operator.ts";
import { BatchShaper } from "./batch-shaper.ts";
import { LaneSizes } from "./lane.ts";
import type { RowGroup, ScanPlan } from "./plan.ts";
import { ParquetReader } from "./reader.ts";
import { cutStripes, mayFitInStripes, stripedMinimumBytes } from "./stripes/stripe.ts";
import { readInStripes } from "./stripes/striped-reader.ts";

/** For pages that prove too large only once they are read: the part of the pool that a stripe is cut to. */
const LATE_STRIPE_PART = 1 / 8;

function groupsAfter(groups: readonly RowGroup[], rows: number): RowGroup[] {
  let start = 0;
  return groups.flatMap((group) => {
    const rowsDone = Math.max(rows - start, 0);
    start += group.rows;
    return rowsDone < group.rows ? { ...group, rowsDone } : [];
  });
}

/** Reads all columns side by side for as long as their cursors fit. */
async function* readWhole(plan: ScanPlan, sizes: LaneSizes, context: OperatorContext): AsyncGenerator<Batch> {
  let rows = 0;
  try {
    for await (const batch of new ParquetReader(plan, context, sizes).batches()) {
      rows += batch.rows;
      yield batch;
    }
  } catch (error) {
    if (!mayFitInStripes(plan, error)) throw error;
    const rest = { ...plan, groups: groupsAfter(plan.groups, rows) };
    const cursorBytes = context.reservation.admission.pool.capacity * LATE_STRIPE_PART;
    yield* readInStripes(rest, cutStripes(rest, sizes, cursorBytes), context);
  }
}

/** Chooses between reading whole rows and reading stripes of columns, by what the sizing allows. */
export function readingOf(plan: ScanPlan): Pick<Operator, "minimumBytes" | "oversizeBytes" | "run"> {
  const sizes = LaneSizes.of(plan);
  const laneBytes = sizes.totalBytes;
  const choose = ({ batchBytes, cursorBytes = Infinity }: Sizing) => {
    const whole = { bytes: laneBytes + blockSize(new BatchShaper(plan, batchBytes).usualBytes) };
    if (laneBytes <= cursorBytes) return whole;
    const stripes = cutStripes(plan, sizes, cursorBytes);
    const bytes = stripedMinimumBytes(plan, stripes, batchBytes);
    return bytes < whole.bytes ? { bytes, stripes } : whole;
  };
  return {
    minimumBytes: (sizing) => choose(sizing).bytes,
    oversizeBytes: sizes.oversizeBytes,
    run(context) {
      const choice = choose(context.sizing);
      return "stripes" in choice
        ? readInStripes(plan, choice.stripes, context)
        : readWhole(plan, sizes.part(0, plan.leaves.length), context);
    },
  };
}
