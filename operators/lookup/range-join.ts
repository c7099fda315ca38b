import { storagesOf } from "../../columns/storage.ts";
import type { Schema } from "../../columns/types.ts";
import { U8 } from "../../kernels/layout/storage.ts";
import { pieceSize } from "../../memory/arena.ts";
import { blockSize, clamp, total } from "../../memory/sizes.ts";
import { through } from "../../runtime/pipeline.ts";
import { compileReduced } from "../aggregate/reduced-functions.ts";
import { StatePlan } from "../aggregate/state-plan.ts";
import { readerSizes } from "../buffer/page-reader.ts";
import { readingPart } from "../buffer/row-buffer.ts";
import type { JoinCondition } from "../join/condition.ts";
import { CompiledCondition } from "../join/condition.ts";
import type { Operator, Sizing } from "../operator.ts";
import type { SharedRows } from "../shared.ts";
import type { RangeSpec } from "./range-step.ts";
import { rangeScratchBytes, rangeStep } from "./range-step.ts";
import { Summaries } from "./summaries.ts";

interface RangeJoinRequest
  extends Pick<RangeSpec, "how" | "onlyLast" | "start" | "end" | "bound" | "outputs"> {
  readonly detail: string;
  readonly schema: Schema;
  readonly table: SharedRows;
  readonly condition: JoinCondition | undefined;
}

/** A page of the table and one of each level above it, with one to spare. */
const SLOTS = 4;
const VECTOR_ROWS = { least: 64, most: 4096, perBatchByte: 1 / 64 };

/** For each block of a table, the value that passes the most bounds. */
function summariesFor(table: Schema, { right, sign }: NonNullable<RangeSpec["bound"]>): Summaries {
  const plan = new StatePlan(table);
  compileReduced({ name: "", function: sign > 0 ? "max" : "min", column: right }, table, plan.use);
  return new Summaries(table, plan);
}

/** Joins each row with those in its range of a buffer. No column is dictionary codes. */
export function rangeJoinOperator(
  input: Operator,
  { detail, schema, table, condition: given, ...join }: RangeJoinRequest,
): Operator {
  const condition = given && new CompiledCondition(given, { left: input.schema, right: table.schema });
  const summaries = join.bound && summariesFor(table.schema, join.bound);
  const storages = { left: storagesOf(input.schema), right: storagesOf(table.schema), mark: [U8] };
  const kinds = [storages.right, ...(summaries ? [summaries.storages] : [])];
  const openTable = table.addReader();
  const sizesFor = (sizing: Sizing) => {
    const { batchBytes } = sizing;
    const { least, most, perBatchByte } = VECTOR_ROWS;
    const vectorRows = clamp(Math.floor(batchBytes * perBatchByte), least, most);
    const reader = readerSizes(kinds, sizing, SLOTS);
    const bytes = {
      output: batchBytes,
      reader: reader.bytes,
      condition: condition?.scratchBytes(batchBytes) ?? 0,
    };
    const workBytes = blockSize(
      total(Object.values(bytes), pieceSize) + rangeScratchBytes(vectorRows, storages.right),
    );
    return { vectorRows, reader, bytes, workBytes };
  };
  return {
    name: "RangeJoin",
    detail,
    schema,
    inputs: [input],
    minimumBytes: (sizing) => (condition?.storedBytes ?? 0) + (summaries?.minimumBytes(sizing) ?? 0),
    consumers: [{ kind: "step", workBytes: (sizing) => sizesFor(sizing).workBytes }],
    preparingBytes: (sizing) => summaries?.workBytes(sizing) ?? 0,
    async produce(context, [probes], target) {
      const buffer = openTable(context);
      const buffers = (await summaries?.make(context, buffer)) ?? [buffer];
      const { workBytes, reader, ...sizes } = sizesFor(context.sizing);
      const spec = {
        ...join,
        ...sizes,
        storages,
        condition: condition?.store(context),
        rows: buffers.map(({ rows }) => rows),
      };
      const step = readingPart(buffers, context, {
        code: rangeStep,
        workBytes,
        spec: (listings) => ({ reader: { listings, ...reader }, ...spec }),
      });
      await probes.pushTo(through(step, target));
    },
  };
}
