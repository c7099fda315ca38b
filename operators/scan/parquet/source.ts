// Parquet files as a source. Several are read in file groups: neighbours that store their columns alike. A group is
// planned as one file would be, and is one pipeline.

import { type Batch, readColumn } from "../../../columns/batch.ts";
import { isNested, storagesOf } from "../../../columns/types.ts";
import { keepOpen, LocalFile } from "../../../io/local/local-file.ts";
import { splitExtent } from "../../../memory/free-list.ts";
import { blockSize, MiB, total } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { countPassedOver, type Target } from "../../../runtime/pipeline.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { FEED_BYTES, pushBatches } from "../../feed.ts";
import { KEY_FILTER_STEP_BYTES, type TakenFilters, takeKeyFilters } from "../../join/key-filter.ts";
import type { OperatorContext, Sizing } from "../../operator.ts";
import { combineVisits, type Visit } from "../combine/combine-sources.ts";
import {
  combineSpreads,
  type GivenTypes,
  type InputFiles,
  labelOf,
  type ScanOperator,
  type ScanParts,
  type ScanRequest,
  type SourceMemo,
  type SourceOpener,
  type Spread,
  type TableSource,
} from "../source.ts";
import { footersOf, type GroupPlace, type JoinedFooter, joinFooters, type StoredLeaf } from "./footer.ts";
import { Int96Units, narrowPlan, type OpenFiles, planScan, type RowGroup, type ScanPlan } from "./plan.ts";
import { CursorSizes, ParquetReader, readerBytes } from "./reader.ts";
import { mayLieBetween } from "./skip-groups.ts";
import { cutStripes, readInStripes, type Stripe, stripedMinimumBytes } from "./stripes.ts";

/** For pages that prove too large only once they are read: the part of the pool that a stripe is cut to. */
const LATE_STRIPE_PART = 1 / 8;

function rowsIn({ groups }: ScanPlan): number {
  return total(groups, ({ rows }) => rows);
}

/** Leaves out the row groups that lie outside the bounds of some column. */
function withinBounds(plan: ScanPlan, bounds: TakenFilters["bounds"]): ScanPlan {
  // A row that is passed over could not show that a column's unit is wrong.
  if (plan.formats.some((format) => plan.int96Units.mayChange(format))) return plan;
  let { groups } = plan;
  for (const wanted of bounds) {
    const column = plan.footer.columns.find(({ name }) => name === plan.schema[wanted.column].name);
    if (column && "type" in column)
      groups = groups.filter(({ index }) =>
        mayLieBetween(column.leaves[0].statisticsOf(index), wanted.least, wanted.greatest),
      );
  }
  return { ...plan, groups };
}

/** Reads all columns side by side for as long as their cursors fit. */
function readWhole(
  plan: ScanPlan,
  sizes: CursorSizes,
  context: OperatorContext,
  target: Target,
): Promise<void> {
  const cursorBytes = context.reservation.admission.pool.capacity * LATE_STRIPE_PART;
  const reader = new ParquetReader(plan, sizes, context, (group, work) => {
    const rest = { ...plan, groups: [group] };
    return readInStripes(rest, cutStripes(rest, sizes, cursorBytes), { ...context, work });
  });
  return reader.run(target);
}

/** Chooses between reading whole rows and reading stripes of columns, by what the sizing allows. */
function readingOf(plan: ScanPlan): Pick<ScanOperator, "minimumBytes" | "sourceBytes" | "produce"> {
  const sizes = CursorSizes.of(plan);
  const choose = ({ cursorBytes = Infinity, ...sizing }: Sizing): { bytes: number; stripes?: Stripe[] } => {
    const whole = { bytes: readerBytes(plan, sizes, sizing.batchBytes) };
    if (sizes.totalBytes <= cursorBytes) return whole;
    const stripes = cutStripes(plan, sizes, cursorBytes);
    const bytes = blockSize(stripedMinimumBytes(plan, stripes, sizing)) + FEED_BYTES;
    return bytes < whole.bytes ? { bytes, stripes } : whole;
  };
  return {
    minimumBytes: () => 0,
    sourceBytes: (sizing) => choose(sizing).bytes + KEY_FILTER_STEP_BYTES,
    async produce(context, _, target) {
      const { bytes, stripes } = choose(context.sizing);
      const taken = await takeKeyFilters(context, storagesOf(plan.schema), rowsIn(plan), target);
      const left = withinBounds(plan, taken.bounds);
      countPassedOver(target, rowsIn(plan) - rowsIn(left));
      if (stripes === undefined)
        return taken.run((filtered) => readWhole(left, sizes.part(0, plan.leaves.length), context, filtered));
      const [own, work] = splitExtent(context.work, bytes - FEED_BYTES);
      return pushBatches(
        { ...context, work },
        readInStripes(left, stripes, { ...context, work: own }),
        target,
      );
    },
  };
}

/** In descending order. */
async function readPositions(machine: Machine, batches: AsyncIterable<Batch>): Promise<number[]> {
  const parts: number[][] = [];
  for await (const { block, rows } of batches) {
    const { values } = readColumn(machine, block.address, 0);
    parts.push(Array.from(new BigInt64Array(machine.view.buffer, values, rows), Number));
    block.release();
  }
  return parts.flat().sort((a, b) => b - a);
}

/** The row groups that hold any of the positions, each up to the last of them. */
function groupsAround(groups: readonly RowGroup[], positions: number[]): RowGroup[] {
  let start = 0;
  return groups.flatMap((group) => {
    let rows = 0;
    while ((positions.at(-1) ?? Infinity) < start + group.rows) rows = Number(positions.pop()) - start + 1;
    start += group.rows;
    return rows > 0 ? { ...group, rows } : [];
  });
}

/** A Parquet file's parts are its row groups. */
function partsOf(plan: ScanPlan, scanOf: (plan: ScanPlan) => ScanOperator): ScanParts {
  return {
    count: plan.groups.length,
    narrow: (columns) => scanOf(narrowPlan(plan, columns)),
    around: (positions) => ({
      ...scanOf(plan),
      inputs: [positions],
      async produce(context, [batches], target) {
        const groups = groupsAround(plan.groups, await readPositions(context.scope.machine, batches));
        await scanOf({ ...plan, groups }).produce(context, [], target);
      },
    }),
  };
}

/** An entry of a dictionary of strings, as it lies compressed in the file. */
const GUESSED_ENTRY_BYTES = 12;
/** An estimate reads the statistics of about so many row groups, the first and the last among them. */
const SAMPLED_GROUPS = 8;
/** A dictionary page's header. */
const HEADER_BYTES = 16;

function spreadIn({ chunkOf, layout, statisticsOf }: StoredLeaf, group: number): Spread | [] {
  const { mayHaveValues, least, greatest, distinct } = statisticsOf(group);
  if (!mayHaveValues) return [];
  const { isAllDictionary, dictionaryBytes } = chunkOf(group);
  const entries = Math.max((dictionaryBytes - HEADER_BYTES) / (layout.width || GUESSED_ENTRY_BYTES), 2);
  const isNumeric = [least, greatest].every((bound) => typeof bound === "bigint" || Number.isFinite(bound));
  return {
    range: isNumeric ? [Number(least), Number(greatest)] : undefined,
    distinct: distinct ?? (isAllDictionary ? entries : undefined),
  };
}

/** From the statistics and the dictionaries' sizes that the footer has for these row groups. */
function spreadOfColumn(
  { columns }: JoinedFooter,
  groups: readonly number[],
  name: string,
): Spread | undefined {
  const column = columns.find((known) => known.name === name);
  if (column === undefined || !("type" in column) || isNested(column.type)) return undefined;
  const [leaf] = column.leaves;
  const step = Math.ceil(groups.length / SAMPLED_GROUPS);
  const sample = groups.filter((_, place) => place % step === 0 || place === groups.length - 1);
  return combineSpreads(sample.flatMap((group) => spreadIn(leaf, group)));
}

/** Files that are alike are planned and read as one, until their footers take this much. */
const FILE_GROUP_BYTES = 2 * MiB;
/** With more, their objects would outlive the young generation, and wait for a full collection. */
const MOST_IN_GROUP = 128;

function estimateOf(plan: ScanPlan): ScanOperator {
  return {
    name: "Scan",
    detail: plan.label,
    schema: plan.schema,
    inputs: [],
    estimatedBytes: plan.estimatedBytes,
    estimatedRows: total(plan.groups, ({ rows }) => rows),
    isProvisional: plan.formats.some((format) => plan.int96Units.mayChange(format)),
    minimumBytes: () => 0,
    produce: (...run) => readingOf(plan).produce(...run),
  };
}

function scanOf(plan: ScanPlan): ScanOperator {
  return { ...estimateOf(plan), ...readingOf(plan) };
}

async function wholeScan(scope: TaskScope, opened: OpenFiles, request: ScanRequest): Promise<ScanOperator> {
  const plan = await planScan(scope, opened, request);
  const rowGroups = { all: opened.footer.groupRows.length, skipped: plan.skippedGroups };
  const groups = plan.groups.map(({ index }) => index);
  const spreadOf: ScanOperator["spreadOf"] = (column) => spreadOfColumn(opened.footer, groups, column);
  if (request.spreads) return { ...estimateOf(plan), rowGroups, spreadOf };
  const scan = { ...scanOf(plan), rowGroups, spreadOf };
  // A row that is passed over could not show that a column's unit is wrong.
  return scan.isProvisional ? scan : { ...scan, parts: partsOf(plan, scanOf) };
}

/** Each group of files that are alike, as one source. */
async function* visitFileGroups(
  inputs: InputFiles,
  kept: ReadonlyMap<string, number>,
  scope: TaskScope,
  memo: SourceMemo,
): AsyncGenerator<Visit> {
  const { store, paths, watch } = inputs;
  const input =
    paths.length === 1 && store.isLocal(paths.at(0)) ? await LocalFile.open(scope, paths.at(0)) : undefined;
  const descriptors = input ? new Map([[input.path, input.descriptor]]) : kept;
  let files: Omit<GroupPlace, "index">[] = [];
  let [bytes, next] = [0, 0];
  function visit(): Visit {
    const label = labelOf(files.map(({ footer }) => footer.path));
    const int96Units = new Int96Units(label, memo);
    const opened = { label, input, footer: joinFooters(files, int96Units.unitOf), int96Units };
    const source: TableSource = {
      columns: opened.footer.columns.map((column) =>
        "type" in column ? { name: column.name, type: column.type } : column,
      ),
      // The unit of INT96 is a choice that each run makes.
      version: memo.preferMicroseconds ? undefined : files.map(({ footer }) => footer.id),
      scan: (request) => wholeScan(scope, opened, request),
    };
    return { source, scope, first: files[0].input, end: next };
  }
  for await (const { footer, file } of footersOf(scope, inputs, descriptors)) {
    const { path } = footer;
    watch?.(next, footer);
    const [first] = files;
    const isAlike = first && "local" in file === "local" in first.file && footer.isLike(first.footer);
    if (first && (bytes >= FILE_GROUP_BYTES || files.length === MOST_IN_GROUP || !isAlike)) {
      yield visit();
      [files, bytes] = [[], 0];
    }
    files.push({
      footer,
      file: input ? { local: { path, descriptor: input.descriptor } } : file,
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
      return combineVisits(files.paths, (...pass) => visitFileGroups(files, kept, ...pass), types).open(
        scope,
        memo,
      );
    },
  };
}
