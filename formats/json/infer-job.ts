import { defineJob } from "../../runtime/job.ts";
import type { ScannedChunk } from "../text/chunk.ts";
import { ShapeReader } from "./infer.ts";
import { RowShape } from "./shape.ts";

export const inferJsonJob = defineJob(
  "inferJson",
  (machine, { chunk, ...reading }: { chunk: ScannedChunk; layout: number; given: ReadonlySet<string> }) => {
    const { address, size } = chunk.text;
    const shape = new RowShape();
    const text = Buffer.from(machine.view.buffer, address, size);
    const { rows, bytes, error } = new ShapeReader(text, { ...chunk, ...reading }, shape).read();
    if (error) throw error;
    const { columns, hasTooManyColumns, keys, objects } = shape;
    return { rows, bytes, columns, hasTooManyColumns, keys, objects };
  },
);
