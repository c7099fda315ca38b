// Loaded on first use, as one file: many small ones would load slower.

export { fileSink, partitionSink } from "../../operators/output/file-sink.ts";
export { parquetWriter } from "../../operators/output/parquet/writer.ts";
export { compressingWriter, streamSink } from "../../operators/output/stream-sink.ts";
export { textWriter } from "../../operators/output/text-writer.ts";
export { keyValue } from "../../operators/scan/hive/add-keys.ts";
