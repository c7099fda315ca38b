import type { Batch } from "../../../columns/batch.ts";
import { matchInAnyCase } from "../../../columns/column-names.ts";
import { columnsIn, type Expression, referenceTo, rewrite } from "../../../functions/expression.ts";
import { blockSize, KiB } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { OperatorContext } from "../../operator.ts";
import { batchesOf } from "../../queue.ts";
import {
  type GivenTypes,
  labelOf,
  readableFields,
  type Scan,
  type ScanRequest,
  type Source,
  type SourceColumn,
  type SourceMemo,
  type SourceOpener,
} from "../source.ts";
import { combineSpreads, type Spread } from "../spread.ts";
import { CombinedColumns } from "./combine-columns.ts";
import { conformBatches } from "./conform.ts";

/** Sources are compared at this size to find the one that needs the most. */
const TYPICAL_SIZING = { batchBytes: 256 * KiB, lanes: 1 };

interface Visit {
  readonly label: string;
  readonly source: Source;
  readonly scope: TaskScope;
}

/**
 * Opens each source in turn and closes it before the next, so descriptors and footers do not add up.
 * They share a memo, so what one learns about a column holds for all of them.
 */
async function* visitEach(
  openers: readonly SourceOpener[],
  parent: TaskScope,
  memo: SourceMemo,
): AsyncGenerator<Visit> {
  for (const opener of openers) {
    const scope = parent.openPart();
    yield { label: opener.label, source: await opener.open(scope, memo), scope };
    await scope.endPart();
  }
}

/** One source's scan of those of the wanted columns that it has, under the names that they have among all. */
async function scanOf({ source }: Visit, all: readonly SourceColumn[], request: ScanRequest): Promise<Scan> {
  const places = matchInAnyCase(all, source.columns);
  const present = request.columns.filter((column) => places[column] >= 0);
  const ownNames = new Map(present.map((column) => [all[column].name, source.columns[places[column]].name]));
  const respell = (part: Expression): Expression =>
    part.kind === "column"
      ? referenceTo({ ...part.column, name: ownNames.get(part.column.name) ?? part.column.name })
      : part;
  const scan = await source.scan({
    ...request,
    columns: present.map((column) => places[column]),
    conditions: request.conditions?.map((condition) => rewrite(condition, respell)),
    // Each source would have codes of its own.
    allowCodes: false,
  });
  return {
    ...scan,
    schema: scan.schema.map(({ type }, index) => ({ name: all[present[index]].name, type })),
    spreadOf: (name) => scan.spreadOf?.(ownNames.get(name) ?? name),
  };
}

function typicalBytes(scan: Scan): number {
  return scan.minimumBytes(TYPICAL_SIZING) + (scan.sourceBytes?.(TYPICAL_SIZING) ?? 0);
}

function addKnown(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? undefined : a + b;
}

async function combinedScan(
  visits: (scope: TaskScope) => AsyncIterable<Visit> | Iterable<Visit>,
  {
    scope,
    detail,
    columns,
    request,
  }: { scope: TaskScope; detail: string; columns: readonly SourceColumn[]; request: ScanRequest },
): Promise<Scan> {
  const wanted = readableFields(columns, request.columns);
  let estimatedBytes: number | undefined = 0;
  let estimatedRows: number | undefined = 0;
  const rowGroups = { all: 0, skipped: 0 };
  // Only those that will be asked for, since no file's footer may be kept.
  const filtered = new Set([
    ...(request.spreads ?? []),
    ...(request.conditions ?? []).flatMap(columnsIn).map(({ name }) => name),
  ]);
  const spreads = new Map<string, Spread | undefined>();
  let neediest: Scan | undefined;
  let isTentative = false;
  let oversizeBytes = 0;
  const sources = { all: 0, read: 0, current: undefined as Scan | undefined };
  for await (const visit of visits(scope)) {
    const scan = await scanOf(visit, columns, request);
    estimatedBytes = addKnown(estimatedBytes, scan.estimatedBytes);
    estimatedRows = addKnown(estimatedRows, scan.estimatedRows);
    sources.all++;
    rowGroups.all += scan.rowGroups?.all ?? 0;
    rowGroups.skipped += scan.rowGroups?.skipped ?? 0;
    for (const name of scan.estimatedRows === 0 ? [] : filtered) {
      const own = scan.spreadOf?.(name);
      spreads.set(name, spreads.has(name) ? combineSpreads([spreads.get(name), own]) : own);
    }
    oversizeBytes = Math.max(oversizeBytes, scan.oversizeBytes ?? 0);
    isTentative ||= scan.isTentative === true;
    if (!neediest || typicalBytes(scan) > typicalBytes(neediest)) neediest = scan;
  }

  async function* run(context: OperatorContext): AsyncGenerator<Batch> {
    let { rowLimit } = request;
    for await (const visit of visits(context.scope)) {
      const scan = await scanOf(visit, columns, { ...request, rowLimit });
      sources.current = scan;
      const batches = batchesOf(scan, { ...context, scope: visit.scope });
      const conforming = { label: visit.label, found: scan.schema, wanted, rowLimit };
      for await (const batch of conformBatches(context, conforming, batches)) {
        rowLimit -= batch.rows;
        yield batch;
      }
      if (rowLimit <= 0) return;
      sources.current = undefined;
      sources.read++;
    }
  }

  return {
    name: "Scan",
    detail,
    schema: wanted,
    inputs: [],
    estimatedBytes,
    estimatedRows,
    fractionRead: () =>
      neediest?.fractionRead && (sources.read + (sources.current?.fractionRead?.() ?? 0)) / sources.all,
    spreadOf: (name) => spreads.get(name),
    rowGroups,
    isTentative,
    oversizeBytes,
    minimumBytes: (sizing) => (neediest?.minimumBytes(sizing) ?? 0) + blockSize(sizing.batchBytes),
    sourceBytes: neediest?.sourceBytes,
    run,
  };
}

/** Sources that know their types, read one after another as one table, with the types that the caller gave. */
export function combineSources(openers: readonly SourceOpener[], types: GivenTypes): SourceOpener {
  const [first] = openers;
  if (openers.length === 1 && types.size === 0) return first;
  const label = labelOf(openers);
  return {
    label,
    async open(scope: TaskScope, memo: SourceMemo): Promise<Source> {
      // A lone source may be a stream, which can be opened only once.
      const lone =
        openers.length === 1 ? [{ label, source: await first.open(scope, memo), scope }] : undefined;
      const visits = (parent: TaskScope): AsyncIterable<Visit> | Iterable<Visit> =>
        lone ?? visitEach(openers, parent, memo);
      const combine = async (): Promise<SourceColumn[]> => {
        const combined = new CombinedColumns();
        for await (const visit of visits(scope)) combined.add(visit.label, visit.source.columns);
        const changesUnits = !lone && combined.mayOverflowNanoseconds && memo.preferMicroseconds?.();
        return changesUnits ? combine() : combined.finish(types);
      };
      const columns = await combine();
      return {
        columns,
        metadata: lone?.[0].source.metadata,
        scan: (request) => combinedScan(visits, { scope, detail: label, columns, request }),
      };
    },
  };
}
