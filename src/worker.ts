// The entry of a worker's script. Functions cannot be sent to a thread, so jobs and the parts of pipelines are sent by
// name, and must be listed here.

import "../functions/registry.ts";
import { encodeParquetDictionaries } from "../formats/parquet/write/dictionary.ts";
import { OPERATIONS } from "../functions/operation.ts";
import { writeFileJob } from "../io/local/output-file.ts";
import { zipStep } from "../operators/aggregate/beside-groups.ts";
import { foldStep } from "../operators/aggregate/fold.ts";
import { aggregateJobs } from "../operators/aggregate/group-task.ts";
import { teeSink } from "../operators/aggregate/tee.ts";
import { gatherJob } from "../operators/batches.ts";
import { bufferSource } from "../operators/buffer/row-buffer.ts";
import { computeStep } from "../operators/compute/compute-step.ts";
import { feedSource } from "../operators/feed.ts";
import { collectSink } from "../operators/join/collector.ts";
import { inputStep } from "../operators/join/input-step.ts";
import { keyFilterJob, keyFilterStep } from "../operators/join/key-filter.ts";
import { probeStep } from "../operators/join/probe-step.ts";
import { readPieceJob } from "../operators/join/row-set.ts";
import { rowSource } from "../operators/join/row-source.ts";
import { indexJob } from "../operators/join/table.ts";
import { numberStep } from "../operators/limit.ts";
import { lookupStep } from "../operators/lookup/lookup-step.ts";
import { rangeStep } from "../operators/lookup/range-join.ts";
import { arrowSink } from "../operators/output/arrow-task.ts";
import { parquetSink } from "../operators/output/parquet/page-task.ts";
import { textSink } from "../operators/output/text-writer.ts";
import { discardingSink, queueSink } from "../operators/queue.ts";
import { rangeSource } from "../operators/range.ts";
import { repeatStep } from "../operators/repeat.ts";
import { passSink } from "../operators/runs/merge.ts";
import { loadWindowsJob } from "../operators/runs/merge-input.ts";
import { arrowFileReader } from "../operators/scan/arrow/file-task.ts";
import { unpackArrowBody } from "../operators/scan/arrow/scan.ts";
import { conformStep } from "../operators/scan/combine/conform-step.ts";
import { csvSources } from "../operators/scan/csv/source.ts";
import { keysStep } from "../operators/scan/hive/add-keys.ts";
import { jsonSources } from "../operators/scan/ndjson/json-input.ts";
import { readFooters } from "../operators/scan/parquet/planning-jobs.ts";
import { parquetReader } from "../operators/scan/parquet/read-task.ts";
import { loadPiecesJob } from "../operators/scan/parquet/stripes.ts";
import { inOrderStep } from "../operators/scan/source.ts";
import { selectStep } from "../operators/select.ts";
import { copyKeysStep } from "../operators/sort/sort.ts";
import { sortJobs } from "../operators/sort/sort-jobs.ts";
import { unpivotStep } from "../operators/unpivot.ts";
import type { Job } from "../runtime/job.ts";
import { serveJobs } from "../runtime/serve-jobs.ts";
import { type PartCode, taskJob } from "../runtime/task.ts";
import { appendJob, readBackJob } from "../spill/file-io.ts";
import { writePagesJob, writePartsJob, writeSpillJob } from "../spill/write-jobs.ts";

/** Every job that a worker may be asked to run. */
const JOBS: readonly Job<never, unknown>[] = [
  taskJob,
  readFooters,
  loadPiecesJob,
  gatherJob,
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
const PARTS: readonly PartCode[] = [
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
  inputStep,
  collectSink,
  probeStep,
  passSink,
  teeSink,
  zipStep,
  foldStep,
  ...[sortJobs, aggregateJobs].flatMap(({ sink, source }) => [sink, source]),
];

// Defines the operations that programs name.

serveJobs(JOBS, PARTS, { operations: OPERATIONS });
