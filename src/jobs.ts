import { inferCsvJob, parseCsvJob, sumCsvJob } from "../formats/csv/jobs.ts";
import { inferJsonJob } from "../formats/json/infer-job.ts";
import { parseJsonJob } from "../formats/json/parse-job.ts";
import { decodeParquetBatches } from "../formats/parquet/decode-batches.ts";
import { readSmallDictionaries } from "../formats/parquet/small-dictionaries.ts";
import {
  encodeParquetDictionaries,
  encodeParquetPages,
  measureParquetPages,
} from "../formats/parquet-write/encode-jobs.ts";
import { readTextJob } from "../formats/text/read-job.ts";
import { formatTextJob } from "../formats/text-write/format-text.ts";
import { aggregateJobs } from "../operators/aggregate/aggregate-jobs.ts";
import { groupSortJobs } from "../operators/aggregate/branches/sort-by-group.ts";
import { foldJob } from "../operators/aggregate/fold/fold-job.ts";
import { computeJob } from "../operators/compute/compute-job.ts";
import { copyKeysJob } from "../operators/head/comparable-keys.ts";
import { joinJobs } from "../operators/join/jobs.ts";
import { encodeArrowBatch } from "../operators/output/arrow-jobs.ts";
import { writeFileJob } from "../operators/output/output-file.ts";
import { loadWindowsJob } from "../operators/runs/load-windows.ts";
import { gatherRunJob } from "../operators/runs/run-jobs.ts";
import {
  loadArrowBody,
  readArrowDictionary,
  readArrowRows,
  unpackArrowBody,
} from "../operators/scan/arrow/file-jobs.ts";
import { conformJob } from "../operators/scan/combine/conform-job.ts";
import { loadPiecesJob } from "../operators/scan/parquet/stripes/load-job.ts";
import { sortJobs } from "../operators/sort/sort-jobs.ts";
import type { Job } from "../runtime/job.ts";
import { readSpillJob } from "../spill/read-job.ts";
import { writeSpillJob } from "../spill/write-job.ts";
import { writePartsJob } from "../spill/write-parts-job.ts";

/** Every job that a worker may be asked to run. */
export const JOBS: readonly Job<never, unknown>[] = [
  decodeParquetBatches,
  readSmallDictionaries,
  loadPiecesJob,
  ...Object.values(sortJobs),
  ...Object.values(aggregateJobs),
  computeJob,
  ...Object.values(groupSortJobs),
  foldJob,
  conformJob,
  copyKeysJob,
  gatherRunJob,
  loadWindowsJob,
  readSpillJob,
  writeSpillJob,
  writePartsJob,
  ...joinJobs,
  encodeArrowBatch,
  formatTextJob,
  measureParquetPages,
  encodeParquetPages,
  encodeParquetDictionaries,
  writeFileJob,
  readArrowRows,
  readArrowDictionary,
  loadArrowBody,
  unpackArrowBody,
  readTextJob,
  parseCsvJob,
  sumCsvJob,
  inferCsvJob,
  parseJsonJob,
  inferJsonJob,
];
