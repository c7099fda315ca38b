import type { Schema } from "../../columns/types.ts";
import type { Dialect } from "../../formats/text-write/dialect.ts";
import { storeTextPlan, textPlanBytes } from "../../formats/text-write/text-plan.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { FormatWriter } from "./output.ts";
import { TextSlices, textBlocksBytes } from "./text-slices.ts";

const BYTE_ORDER_MARK = Uint8Array.of(0xef, 0xbb, 0xbf);

/** Writes CSV, TSV or NDJSON. */
export function textWriter(schema: Schema, dialect: Dialect): FormatWriter {
  const planBytes = blockSize(textPlanBytes(schema));
  return {
    minimumBytes: (sizing) => planBytes + textBlocksBytes(sizing),
    async write(context, batches, output) {
      const { scope, reservation } = context;
      const planBlock = await reservation.reserve(planBytes, "the types of the columns");
      const plan = storeTextPlan(scope.machine, schema, dialect, planBlock.address);
      const slices = new TextSlices(context, plan, output);
      reservation.onShrink = () => slices.shrink();
      // This waits for the first batch, so that a query which fails early has written nothing.
      let hasBegun = false;
      async function begin(): Promise<void> {
        hasBegun = true;
        if (dialect === "ndjson") return;
        if (dialect.bom) await output.write([BYTE_ORDER_MARK]);
        if (dialect.header && schema.length > 0) await slices.addHeader();
      }
      for await (const batch of batches) {
        if (!hasBegun) await begin();
        await slices.add(batch);
      }
      if (!hasBegun) await begin();
      await slices.finish();
      reservation.onShrink = undefined;
      planBlock.release();
    },
  };
}
