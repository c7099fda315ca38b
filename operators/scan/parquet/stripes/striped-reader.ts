import type { Batch } from "../../../../columns/batch.ts";
import { storagesOf } from "../../../../columns/storage.ts";
import type { SpillwayError } from "../../../../errors/spillway-error.ts";
import { FileSet } from "../../../../spill/file-set.ts";
import { SpillStore } from "../../../../spill/spill-store.ts";
import type { OperatorContext } from "../../../operator.ts";
import { pullFrom } from "../../../queue.ts";
import type { ScanPlan } from "../plan.ts";
import { mayFitInStripes, ParquetReader } from "../reader.ts";
import { type SpilledStripe, spillStripe } from "./spill-stripe.ts";
import { cutStripes, pieceRowsOf, pieceSizesOf, type Stripe, stripeReadingBytes } from "./stripe.ts";
import { zipStripes } from "./zip-stripes.ts";

async function* readStripe(stripe: Stripe, context: OperatorContext): AsyncGenerator<Batch> {
  const { plan, sizes } = stripe;
  const sizing = { ...context.sizing, tasks: 1 };
  const work = await context.reservation.reserve(
    stripeReadingBytes(stripe, sizing),
    sizes.largestPurpose,
    sizes.outlook,
  );
  try {
    yield* pullFrom({ ...context, work, sizing }, storagesOf(plan.schema), (inner, target) =>
      new ParquetReader(plan, sizes, inner).run(target),
    );
  } finally {
    work.release();
  }
}

/**
 * For columns whose cursors do not fit at once. Each row group is read and spilled a stripe at a time, and
 * then zipped back into whole rows. A stripe whose pages prove too large is cut again.
 */
export async function* readInStripes(
  whole: ScanPlan,
  planned: readonly Stripe[],
  outer: OperatorContext,
): AsyncGenerator<Batch> {
  const { scope, spillSpace, spilled, sizing } = outer;
  const reservation = outer.reservation.admission.openReservation(outer.reservation.name, outer.work);
  const context = { ...outer, reservation };
  scope.defer(() => reservation.close());
  const files = new FileSet(scope, spillSpace);
  const pieceRows = pieceRowsOf(whole, sizing.batchBytes);
  const stripes = [...planned];

  function spill(stripe: Stripe, group: number, rows: number): Promise<SpilledStripe> {
    const { plan } = stripe;
    const groups = [{ ...plan.groups[group], rows }];
    const batches = readStripe({ ...stripe, plan: { ...plan, groups } }, context);
    const store = new SpillStore(scope, spillSpace, spilled, plan.schema, files);
    return spillStripe(context, batches, store, pieceSizesOf(stripe, pieceRows, sizing.batchBytes));
  }

  for (const [group, { rows, rowsDone = 0 }] of whole.groups.entries()) {
    const done: SpilledStripe[] = [];
    // The rows before a failure are handed on first, since a limit may need no others.
    let failure: SpillwayError | undefined;
    let count = rows - rowsDone;
    try {
      while (done.length < stripes.length && count > 0) {
        const stripe = stripes[done.length];
        const result = await spill(stripe, group, rowsDone + count);
        if (mayFitInStripes(stripe.plan, result.failure)) {
          result.run.release();
          stripes.splice(
            done.length,
            1,
            ...cutStripes(stripe.plan, stripe.sizes, stripe.sizes.totalBytes / 2),
          );
        } else {
          done.push(result);
          failure = result.failure ?? failure;
          count = result.run.rows;
        }
      }
      const { input } = whole.footer.places[whole.groups[group].index];
      for await (const batch of zipStripes(context, done, count)) yield { ...batch, input };
    } finally {
      for (const { run } of done) run.release();
    }
    if (failure) throw failure;
  }
  reservation.close();
}
