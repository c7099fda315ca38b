import { zlib } from "../../formats/codecs/node-zlib.ts";
import { CHUNK_BYTES, copyingOutput } from "./copying-output.ts";
import type { FormatWriter } from "./output.ts";

/** What the writer gives, as one gzip member: some readers stop after the first. */
export function gzipWriter(writer: FormatWriter): FormatWriter {
  return {
    minimumBytes: (sizing) => writer.minimumBytes(sizing),
    async write(context, batches, output) {
      const { scope } = context;
      const gzip = zlib().createGzip({ chunkSize: CHUNK_BYTES });
      const passOn = async (): Promise<void> => {
        for await (const chunk of gzip) await output.write([chunk]);
      };
      const passed = scope.background(passOn());
      // A failure reaches the query through `passed`.
      const compress = (chunk: Uint8Array): Promise<void> =>
        new Promise((resolve) => gzip.write(chunk, () => resolve()));
      try {
        await writer.write(context, batches, copyingOutput(scope, compress));
      } catch (error) {
        // The query must stop with this error, not with that of the stream cut short.
        scope.background(Promise.reject(error));
        gzip.destroy();
        throw error;
      }
      gzip.end();
      await passed;
    },
  };
}
