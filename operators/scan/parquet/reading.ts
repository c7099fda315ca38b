import { storagesOf } from "../../../columns/storage.ts";
import { splitExtent } from "../../../memory/free-list.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import type { Target } from "../../../runtime/pipeline.ts";
import { countPassedOver } from "../../../runtime/pipeline.ts";
import { FEED_BYTES, pushBatches } from "../../feed.ts";
import type { TakenFilters } from "../../join/key-filter-step.ts";
import { KEY_FILTER_STEP_BYTES, takeKeyFilters } from "../../join/key-filter-step.ts";
import type { OperatorContext, Sizing } from "../../operator.ts";
import type { Scan } from "../source.ts";
import { CursorSizes } from "./cursor-sizes.ts";
import type { ScanPlan } from "./plan.ts";
import { ParquetReader, readerBytes } from "./reader.ts";
import { mayLieBetween } from "./skip-groups.ts";
import type { Stripe } from "./stripes/stripe.ts";
import { cutStripes, stripedMinimumBytes } from "./stripes/stripe.ts";
import { readInStripes } from "./stripes/striped-reader.ts";

/** For pages that prove too large only once they are read: the part of the pool that a stripe is cut to. */
const LATE_STRIPE_PART = 1 / 8;

function rowsIn({ groups }: ScanPlan): number {
  return total(groups, ({ rows }) => rows);
}

/** Leaves out the row groups that lie outside the bounds of some column. */
function withinBounds(plan: ScanPlan, bounds: TakenFilters["bounds"]): ScanPlan {
  // A row that is passed over could not show that a column's unit is wrong.
  if (plan.formats.some((format) => plan.int96Units.mayChange(format))) return plan;
  let { groups } = plan;
  for (const wanted of bounds) {
    const column = plan.footer.columns.find(({ name }) => name === plan.schema[wanted.column].name);
    if (column && "type" in column)
      groups = groups.filter(({ index }) =>
        mayLieBetween(column.leaves[0].statisticsOf(index), wanted.least, wanted.greatest),
      );
  }
  return { ...plan, groups };
}

/** Reads all columns side by side for as long as their cursors fit. */
function readWhole(
  plan: ScanPlan,
  sizes: CursorSizes,
  context: OperatorContext,
  target: Target,
): Promise<void> {
  const cursorBytes = context.reservation.admission.pool.capacity * LATE_STRIPE_PART;
  const reader = new ParquetReader(plan, sizes, context, (group, work) => {
    const rest = { ...plan, groups: [group] };
    return readInStripes(rest, cutStripes(rest, sizes, cursorBytes), { ...context, work });
  });
  return reader.run(target);
}

/** Chooses between reading whole rows and reading stripes of columns, by what the sizing allows. */
export function readingOf(plan: ScanPlan): Pick<Scan, "minimumBytes" | "sourceBytes" | "produce"> {
  const sizes = CursorSizes.of(plan);
  const choose = ({ cursorBytes = Infinity, ...sizing }: Sizing): { bytes: number; stripes?: Stripe[] } => {
    const whole = { bytes: readerBytes(plan, sizes, sizing.batchBytes) };
    if (sizes.totalBytes <= cursorBytes) return whole;
    const stripes = cutStripes(plan, sizes, cursorBytes);
    const bytes = blockSize(stripedMinimumBytes(plan, stripes, sizing)) + FEED_BYTES;
    return bytes < whole.bytes ? { bytes, stripes } : whole;
  };
  return {
    minimumBytes: () => 0,
    sourceBytes: (sizing) => choose(sizing).bytes + KEY_FILTER_STEP_BYTES,
    async produce(context, _, target) {
      const { bytes, stripes } = choose(context.sizing);
      const taken = await takeKeyFilters(context, storagesOf(plan.schema), rowsIn(plan), target);
      const left = withinBounds(plan, taken.bounds);
      countPassedOver(target, rowsIn(plan) - rowsIn(left));
      if (stripes === undefined)
        return taken.run((filtered) => readWhole(left, sizes.part(0, plan.leaves.length), context, filtered));
      const [own, work] = splitExtent(context.work, bytes - FEED_BYTES);
      return pushBatches(
        { ...context, work },
        readInStripes(left, stripes, { ...context, work: own }),
        target,
      );
    },
  };
}
