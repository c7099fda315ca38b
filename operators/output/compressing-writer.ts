import { openCompressor, type TextCodec } from "../../formats/text/write/compressors.ts";
import type { FormatWriter } from "./sink.ts";
import { CHUNK_BYTES, copyingOutput } from "./stream-sink.ts";

/** What the writer gives, as one gzip member or zstd frame: some readers stop after the first, as node:zlib does. */
export function compressingWriter(writer: FormatWriter, codec: TextCodec): FormatWriter {
  return {
    minimumBytes: (sizing) => writer.minimumBytes(sizing),
    async write(context, rows, output) {
      const { scope } = context;
      const compressor = await openCompressor(codec, CHUNK_BYTES);
      const passOn = async (): Promise<void> => {
        for await (const chunk of compressor) await output.write([chunk]);
      };
      const passed = scope.background(passOn());
      // A failure reaches the query through `passed`.
      const compress = (chunk: Uint8Array): Promise<void> =>
        new Promise((resolve) => compressor.write(chunk, () => resolve()));
      try {
        scope.signal.throwIfAborted();
        await writer.write(
          context,
          rows,
          copyingOutput(scope, compress, Buffer.allocUnsafeSlow(CHUNK_BYTES)),
        );
      } catch (error) {
        // The query must stop with this error, not with that of the stream cut short.
        scope.background(Promise.reject(error));
        compressor.destroy();
        throw error;
      }
      compressor.end();
      await passed;
    },
  };
}
