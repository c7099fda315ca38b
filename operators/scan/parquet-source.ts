import { keepOpen } from "../../io/local/kept-files.ts";
import { LocalFile } from "../../io/local/local-file.ts";
import { MiB, total } from "../../memory/sizes.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { Visit } from "./combine/combine-sources.ts";
import { combineVisits } from "./combine/combine-sources.ts";
import type { GroupPlace } from "./parquet/footer.ts";
import { joinFooters } from "./parquet/footer.ts";
import { footersOf } from "./parquet/footer-cache.ts";
import { Int96Units } from "./parquet/int96-units.ts";
import { partsOf } from "./parquet/parts.ts";
import type { OpenFiles } from "./parquet/plan.ts";
import { planScan, type ScanPlan } from "./parquet/plan.ts";
import { readingOf } from "./parquet/reading.ts";
import { spreadOfColumn } from "./parquet/spreads.ts";
import type {
  GivenTypes,
  InputFiles,
  Scan,
  ScanRequest,
  Source,
  SourceMemo,
  SourceOpener,
} from "./source.ts";
import { labelOf } from "./source.ts";

/** Files that are alike are planned and read as one, until their footers take this much. */
const STRETCH_BYTES = 2 * MiB;

function estimateOf(plan: ScanPlan): Scan {
  return {
    name: "Scan",
    detail: plan.label,
    schema: plan.schema,
    inputs: [],
    estimatedBytes: plan.estimatedBytes,
    estimatedRows: total(plan.groups, ({ rows }) => rows),
    isTentative: plan.formats.some((format) => plan.int96Units.mayChange(format)),
    minimumBytes: () => 0,
    produce: (...run) => readingOf(plan).produce(...run),
  };
}

function scanOf(plan: ScanPlan): Scan {
  return { ...estimateOf(plan), ...readingOf(plan) };
}

async function wholeScan(scope: TaskScope, opened: OpenFiles, request: ScanRequest): Promise<Scan> {
  const plan = await planScan(scope, opened, request);
  const rowGroups = { all: opened.footer.groupRows.length, skipped: plan.skippedGroups };
  const groups = plan.groups.map(({ index }) => index);
  const spreadOf: Scan["spreadOf"] = (column) => spreadOfColumn(opened.footer, groups, column);
  if (request.spreads) return { ...estimateOf(plan), rowGroups, spreadOf };
  const scan = { ...scanOf(plan), rowGroups, spreadOf };
  // A row that is passed over could not show that a column's unit is wrong.
  return scan.isTentative ? scan : { ...scan, parts: partsOf(plan, scanOf) };
}

/** Each stretch of files that are alike, as one source. */
async function* visitStretches(
  inputs: InputFiles,
  kept: ReadonlyMap<string, number>,
  scope: TaskScope,
  memo: SourceMemo,
): AsyncGenerator<Visit> {
  const { store, paths, watch } = inputs;
  const input =
    paths.length === 1 && store.isLocal(paths[0]) ? await LocalFile.open(scope, paths[0]) : undefined;
  const descriptors = input ? new Map([[input.path, input.handle.fd]]) : kept;
  let files: Omit<GroupPlace, "index">[] = [];
  let [bytes, next] = [0, 0];
  function visit(): Visit {
    const label = labelOf(files.map(({ footer }) => footer.path));
    const int96Units = new Int96Units(label, memo);
    const opened = { label, input, footer: joinFooters(files, int96Units.unitOf), int96Units };
    const source: Source = {
      columns: opened.footer.columns.map((column) =>
        "type" in column ? { name: column.name, type: column.type } : column,
      ),
      scan: (request) => wholeScan(scope, opened, request),
    };
    return { source, scope, first: files[0].input, end: next };
  }
  for await (const { footer, file } of footersOf(scope, inputs, descriptors)) {
    const { path } = footer;
    watch?.(path, footer);
    const [first] = files;
    const isAlike = first && "local" in file === "local" in first.file && footer.isLike(first.footer);
    if (first && (bytes >= STRETCH_BYTES || !isAlike)) {
      yield visit();
      [files, bytes] = [[], 0];
    }
    files.push({
      footer,
      file: input ? { local: { path, descriptor: input.handle.fd } } : file,
      input: next++,
    });
    bytes += footer.heapBytes;
  }
  yield visit();
}

export function parquetSource(files: InputFiles, types: GivenTypes = new Map()): SourceOpener {
  return {
    label: labelOf(files.paths),
    async open(scope, memo) {
      const kept =
        files.paths.length > 1
          ? await keepOpen(
              scope,
              files.paths.filter((path) => files.store.isLocal(path)),
            )
          : new Map<string, number>();
      return combineVisits(files.paths, (...pass) => visitStretches(files, kept, ...pass), types).open(
        scope,
        memo,
      );
    },
  };
}
