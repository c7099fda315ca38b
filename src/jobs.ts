import { encodeParquetDictionaries } from "../formats/parquet/write/dictionary.ts";
import { writeFileJob } from "../io/local/output-file.ts";
import { aggregateJobs } from "../operators/aggregate/aggregate-jobs.ts";
import { teeSink } from "../operators/aggregate/branches/tee.ts";
import { zipStep } from "../operators/aggregate/branches/zip.ts";
import { foldStep } from "../operators/aggregate/fold/fold.ts";
import { bufferSource } from "../operators/buffer/scan-buffer.ts";
import { computeStep } from "../operators/compute/compute-step.ts";
import { discardingSink } from "../operators/discard.ts";
import { feedSource } from "../operators/feed.ts";
import { copyKeysStep } from "../operators/head/comparable-keys.ts";
import { collectSink } from "../operators/join/collect-task.ts";
import { indexJob } from "../operators/join/index-job.ts";
import { intakeStep } from "../operators/join/intake.ts";
import { keyFilterJob } from "../operators/join/key-filter.ts";
import { keyFilterStep } from "../operators/join/key-filter-step.ts";
import { readPieceJob } from "../operators/join/piece-store.ts";
import { probeStep } from "../operators/join/probe-step.ts";
import { rowSource } from "../operators/join/row-source.ts";
import { lookupStep } from "../operators/lookup/lookup-step.ts";
import { rangeStep } from "../operators/lookup/range-step.ts";
import { numberStep } from "../operators/number-rows.ts";
import { arrowSink } from "../operators/output/arrow-task.ts";
import { parquetSink } from "../operators/output/parquet/page-task.ts";
import { textSink } from "../operators/output/text-writer.ts";
import { queueSink } from "../operators/queue.ts";
import { rangeSource } from "../operators/range.ts";
import { repeatStep } from "../operators/repeat.ts";
import { loadWindowsJob } from "../operators/runs/load-windows.ts";
import { passSink } from "../operators/runs/pass-sink.ts";
import { gatherRunJob } from "../operators/runs/run-jobs.ts";
import { arrowFileReader } from "../operators/scan/arrow/file-task.ts";
import { unpackArrowBody } from "../operators/scan/arrow/in-place.ts";
import { conformStep } from "../operators/scan/combine/conform-step.ts";
import { csvSources } from "../operators/scan/csv/parser.ts";
import { keysStep } from "../operators/scan/hive/add-keys.ts";
import { jsonSources } from "../operators/scan/ndjson/json-input.ts";
import { readFooters, readSmallDictionaries } from "../operators/scan/parquet/planning-jobs.ts";
import { parquetReader } from "../operators/scan/parquet/read-task.ts";
import { loadPiecesJob } from "../operators/scan/parquet/stripes/load-job.ts";
import { inOrderStep } from "../operators/scan/scan-steps.ts";
import { selectStep } from "../operators/select.ts";
import { sortJobs } from "../operators/sort/sort-jobs.ts";
import { unpivotStep } from "../operators/unpivot.ts";
import type { Job } from "../runtime/job.ts";
import type { PartCode } from "../runtime/task.ts";
import { taskJob } from "../runtime/task.ts";
import { appendJob, readBackJob } from "../spill/file-io.ts";
import { writeSpillJob } from "../spill/write-job.ts";
import { writePagesJob } from "../spill/write-pages-job.ts";
import { writePartsJob } from "../spill/write-parts-job.ts";

/** Every job that a worker may be asked to run. */
export const JOBS: readonly Job<never, unknown>[] = [
  taskJob,
  readFooters,
  readSmallDictionaries,
  loadPiecesJob,
  gatherRunJob,
  loadWindowsJob,
  writePagesJob,
  writeSpillJob,
  writePartsJob,
  readPieceJob,
  indexJob,
  keyFilterJob,
  encodeParquetDictionaries,
  appendJob,
  readBackJob,
  writeFileJob,
  unpackArrowBody,
];

/** Every source, step and sink that a task may be made of. */
export const PARTS: readonly PartCode[] = [
  feedSource,
  parquetReader,
  arrowFileReader,
  inOrderStep,
  conformStep,
  keysStep,
  computeStep,
  selectStep,
  repeatStep,
  unpivotStep,
  numberStep,
  copyKeysStep,
  rangeSource,
  bufferSource,
  lookupStep,
  rangeStep,
  queueSink,
  discardingSink,
  textSink,
  arrowSink,
  parquetSink,
  ...Object.values(csvSources),
  ...Object.values(jsonSources),
  keyFilterStep,
  rowSource,
  intakeStep,
  collectSink,
  probeStep,
  passSink,
  teeSink,
  zipStep,
  foldStep,
  ...[sortJobs, aggregateJobs].flatMap(({ sink, source }) => [sink, source]),
];
