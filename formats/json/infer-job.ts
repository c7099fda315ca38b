import { defineJob } from "../../runtime/job.ts";
import { lineAt, type TextChunk } from "../text/chunk.ts";
import { errorAtLine } from "../text/errors.ts";
import { inferLines } from "./infer.ts";
import { RowShape } from "./shape.ts";

export const inferJsonJob = defineJob(
  "inferJson",
  (machine, { chunk, given }: { chunk: TextChunk; given: ReadonlySet<string> }) => {
    const { address, size } = chunk.text;
    const shape = new RowShape();
    const { rows, bytes, problem } = inferLines(Buffer.from(machine.view.buffer, address, size), shape, {
      ...chunk,
      given,
    });
    if (problem) throw errorAtLine(chunk.label, lineAt(machine, chunk, address + bytes), problem);
    return { rows, bytes, columns: shape.columns, hasTooManyColumns: shape.hasTooManyColumns };
  },
);
