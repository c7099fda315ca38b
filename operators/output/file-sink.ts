import { createAtomicFile } from "./atomic-file.ts";
import type { FormatWriter } from "./output.ts";
import { fileOutput } from "./output-file.ts";
import type { Sink } from "./sink.ts";

/** A file already at the path is replaced only once the result is whole. */
export function fileSink(path: string, writer: FormatWriter, spillFolder: string | undefined): Sink {
  return {
    name: "Write",
    minimumBytes: (sizing) => writer.minimumBytes(sizing),
    async consume(context, batches) {
      const { file, commit } = await createAtomicFile(context.scope, path, spillFolder);
      await writer.write(context, batches, fileOutput(context.scope, file));
      await commit();
    },
  };
}
