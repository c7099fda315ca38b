import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { remedyForInput } from "../../errors/system-limits.ts";
import { InputFile } from "../../formats/input-file.ts";
import { unreadable } from "../../formats/parquet/file.ts";
import { parseFooter } from "../../formats/parquet/footer.ts";
import { readFooter } from "../../formats/parquet/stored-footer.ts";
import { total } from "../../memory/sizes.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { Int96Units } from "./parquet/int96-units.ts";
import { partsOf } from "./parquet/parts.ts";
import { type OpenFile, planScan, type ScanPlan } from "./parquet/plan.ts";
import { readingOf } from "./parquet/reading.ts";
import { spreadOfColumn } from "./parquet/spreads.ts";
import type { Scan, ScanRequest, SourceOpener } from "./source.ts";

async function openFile(scope: TaskScope, input: InputFile, int96Units: Int96Units): Promise<OpenFile> {
  const { path, handle } = input;
  try {
    return {
      input,
      file: { path, descriptor: handle.fd },
      footer: await parseFooter(await readFooter(input), int96Units.unitOf, scope.signal),
      int96Units,
    };
  } catch (cause) {
    if (cause instanceof SpillwayError || cause === scope.signal.reason) throw cause;
    throw unreadable(path, `${messageOf(cause)}. ${remedyForInput(cause)}`, cause);
  }
}

function scanOf(plan: ScanPlan): Scan {
  return {
    name: "Scan",
    detail: plan.file.path,
    schema: plan.schema,
    inputs: [],
    estimatedBytes: plan.estimatedBytes,
    estimatedRows: total(plan.groups, ({ rows }) => rows),
    isTentative: plan.formats.some((format) => plan.int96Units.mayChange(format)),
    ...readingOf(plan),
  };
}

async function wholeScan(scope: TaskScope, opened: OpenFile, request: ScanRequest): Promise<Scan> {
  const plan = await planScan(scope, opened, request);
  const rowGroups = { all: opened.footer.groupRows.length, skipped: plan.skippedGroups };
  const groups = plan.groups.map(({ index }) => index);
  const spreadOf: Scan["spreadOf"] = (column) => spreadOfColumn(opened.footer, groups, column);
  const scan = { ...scanOf(plan), rowGroups, spreadOf };
  // A row that is passed over could not show that a column's unit is wrong.
  return scan.isTentative ? scan : { ...scan, parts: partsOf(plan, scanOf) };
}

export function parquetSource(path: string): SourceOpener {
  return {
    label: path,
    async open(scope, memo) {
      const input = await InputFile.open(scope, path);
      const opened = await scope.track(() => openFile(scope, input, new Int96Units(path, memo)));
      return {
        columns: opened.footer.columns.map((column) =>
          "type" in column ? { name: column.name, type: column.type } : column,
        ),
        metadata: opened.footer.metadata,
        scan: (request) => wholeScan(scope, opened, request),
      };
    },
  };
}
