// What the planner knows of any source of rows. An opener gives a source with its columns, and that gives a scan of
// some of them, which is the source of a pipeline.

import type { Dictionary } from "../../columns/dictionary.ts";
import type { DataType, Member, Metadata, Schema } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Column, Expression } from "../../functions/expression.ts";
import type { LazyList } from "../../io/compact-lists.ts";
import type { ReadableStore } from "../../io/store.ts";
import { blockSize } from "../../memory/sizes.ts";
import { filtersOn, type Part, through } from "../../runtime/pipeline.ts";
import type { PartCode } from "../../runtime/task.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { Pace } from "../../runtime/waiting.ts";
import type { Operator, Produce, Sizing } from "../operator.ts";

/** What a source can tell of one column's values without reading them. It guides estimates, and promises nothing. */
export interface Spread {
  /** For numbers and times, as they are stored: a decimal without its point, a date in days. */
  readonly range: readonly [least: number, greatest: number] | undefined;
  readonly distinct: number | undefined;
}

/** Parts of one table are taken to draw on the same values. */
export function combineSpreads(parts: readonly (Spread | undefined)[]): Spread | undefined {
  if (parts.length === 0) return undefined;
  return parts.reduce((a, b) => {
    if (a === undefined || b === undefined) return undefined;
    return {
      range: a.range && b.range && [Math.min(a.range[0], b.range[0]), Math.max(a.range[1], b.range[1])],
      distinct: a.distinct && b.distinct && Math.max(a.distinct, b.distinct),
    };
  });
}

/** A column that cannot be read is an error only if the query uses it. */
export type SourceColumn =
  | { readonly name: string; readonly type: DataType }
  | { readonly name: string; readonly unsupported: string };

export interface ScanRequest {
  /** Indexes of readable columns, each once, in the order wanted. Empty when only rows are counted. */
  readonly columns: readonly number[];
  /** The whole input goes to an operator that takes dictionary codes. */
  readonly allowCodes: boolean;
  /** Every column is wanted, including any that shows only later in the input. */
  readonly wantsAllColumns: boolean;
  /** No row after this many is used, so none may cause an error or widen a type. `Infinity` for all. */
  readonly rowLimit: number;
  /** Rows that fail any of these will be dropped, so the scan may leave them out. Columns go by their names. */
  readonly conditions?: readonly Expression[];
  /** For each column, one that has all its values. A scan that has given codes for the column can give these. */
  readonly dictionaries?: readonly (Dictionary | undefined)[] | undefined;
  /** For a file that is opened as a source of its own: its number among those that are read as one. */
  readonly input?: number;
  /** Set for a scan that is only asked for estimates, and never run: the columns whose spread is among those. */
  readonly spreads?: readonly string[];
}

/** The source of its pipelines. */
export interface ScanOperator extends Omit<Operator, "run"> {
  readonly produce: Produce;
  /** Roughly what all its batches take, where that is known. */
  readonly estimatedBytes: number | undefined;
  readonly estimatedRows?: number;
  /** From 0 to 1, for a scan that knows the size of its input but not its rows. */
  readonly fractionRead?: () => number | undefined;
  spreadOf?(column: string): Spread | undefined;
  /** Of a source that has them: how many it has, and how many the conditions rule out. */
  readonly rowGroups?: { readonly all: number; readonly skipped: number };
  /** Each gives a few batches at most. */
  readonly hasShortMorsels?: boolean;
  /** Its columns were inferred from a sample, so it may throw `ReadAgain`: see src/execution/provisional-types.ts. */
  readonly isProvisional?: boolean;
  readonly parts?: ScanParts | undefined;
}

/** For a scan that can read some columns without the others, and some ranges of rows without the rest. */
export interface ScanParts {
  readonly count: number;
  /** The same rows with only these of the scan's columns, none of them nested. */
  narrow(columns: readonly number[]): ScanOperator;
  /** In order, the rows at the positions that a few rows of one int64 column give, and some of the others. */
  around(positions: Operator): Operator;
}

/** A partition key's value, as a column stores it. */
export type KeyValue = Uint8Array | null;

/** A column that some files take from their paths. The others have it themselves, or it is null there. */
export interface KeyColumn extends Member {
  /** By a file's number in the listing. Unset for one that does not take it from its path. */
  valueAt(file: number): KeyValue | undefined;
  /** The same for two files only if their values are. */
  codeAt(file: number): number;
  /** Where its files recorded one. */
  readonly place?: number | undefined;
  whyText?(): string | undefined;
}

/** A file or the caller's data, opened for one query. */
export interface TableSource {
  readonly columns: readonly SourceColumn[];
  /** Set if it declares its columns, and a later opening with the same version has the same rows. */
  readonly version?: readonly symbol[] | undefined;
  /** The names of those that come of the files' paths. */
  readonly pathColumns?: readonly string[];
  /** The keys that some files take from their paths, and the numbers that the open files have for those. */
  readonly keyed?: { readonly keys: readonly KeyColumn[]; readonly numbers: Uint32Array };
  /** Reading on may find more columns, as it may find more keys in JSON. */
  readonly mayHaveMoreColumns?: boolean;
  /** Roughly all that it has, for a source whose scans give no estimate. Too rough to plan by. */
  readonly wholeBytes?: number | undefined;
  /** Of one Arrow file: the keys and values in its schema. */
  readonly metadata?: Metadata | undefined;
  scan(request: ScanRequest): Promise<ScanOperator>;
  /** Whether the column's date order or decimal mark is left open, so that more files could settle it. */
  dependsOnOtherFiles?(name: string): boolean;
  /**
   * For a column that was inferred as text: the first cell that made it so, where that is, and what mends it.
   *
   * @param fields of a nested column, the names among which are those that lead to the text
   */
  whyText?(column: number, fields?: readonly string[]): Promise<string | undefined>;
}

/** The reason that a scope closes with after `schema()`, `explain()` or a first pass, which must use up no source. */
export const ONLY_INSPECTED = Symbol("the query was only inspected");

/** What a source keeps from one attempt at a query to the next. Each run of the query starts with none. */
export interface SourceMemo {
  learned?: unknown;
  /** Set with `ReadAgain` if what was learned holds for all the rows that were requested. */
  isConfirmed?: boolean;
  /**
   * Set by a source that chooses the unit of some timestamps. From its next opening on, it reads them as
   * microseconds where that is exact. False if it does so already.
   */
  preferMicroseconds?: () => boolean;
}

/**
 * Thrown by a provisional scan whose input contradicts its sample. It first infers on to the end of the rows
 * that were requested, and leaves what it found in its memo. The query then starts again, which it can since
 * no row has reached the caller. So the caller sees this error only if the input changes between two reads.
 */
export class ReadAgain extends SpillwayError {
  constructor(label: string) {
    super("INVALID_INPUT", `Cannot read ${label}: it changed while it was read.`);
  }
}

/** The conditions that all the rows of one scan must meet. */
export interface ScanFilter {
  /** The source's own, by its names. */
  readonly columns: readonly Column[];
  readonly conditions: readonly Expression[];
}

/** Which files one use of a source opens, where conditions on their paths can rule some out. */
export interface FileChoice {
  /** Those that the paths give, with the types that they seem to have, or as text. */
  pathColumns(asText: ReadonlySet<string>): SourceColumn[];
  /** Before any file is open, by conditions on those columns that may or may not reach the scan. */
  guess(filter: ScanFilter, pace: Pace): Promise<void>;
  /** Takes the files that a plan's scans need. True if those are not the open ones, so that the plan must not run. */
  settle(filters: readonly ScanFilter[], pace: Pace): Promise<boolean>;
  /** Takes every file from now on. False if it had them all. */
  takeAll(): boolean;
}

/** Files that have been found, and are the same for all the attempts at a query. */
export interface FileListing extends Pick<SourceOpener, "open"> {
  readonly choice?: FileChoice | undefined;
}

/** What a plan holds. Opening reads as little as gives the columns; the scope closes what was opened. */
export interface SourceOpener {
  /** Names the source in errors and in `explain()`. */
  readonly label: string;
  /** The caller's iterator or stream, if it can be read only once. */
  readonly oneShot?: object;
  /** Reading it again costs less than keeping its rows, and nobody can tell. */
  readonly isFiles?: boolean;
  /** Known to be of files in which a column is read without the others. */
  readonly isColumnar?: boolean;
  /** Calls the scope's `onInput` ahead of `open`, if the size is quick to learn. Never rejects. */
  tellSize?(scope: TaskScope): Promise<void>;
  /** For files: the first half of `open`, which opens none of them. */
  list?(scope: TaskScope): Promise<FileListing>;
  open(scope: TaskScope, memo: SourceMemo): Promise<TableSource>;
}

export interface InputFiles {
  readonly store: ReadableStore;
  readonly paths: LazyList<string>;
  /** The keys of their folders, in lower case. An option may name those beside the files' own columns. */
  readonly keys?: readonly string[];
  /** Told of each file whenever it is opened, in a format whose files declare their types. */
  readonly watch?: (
    number: number,
    file: { columns: readonly { name: string }[]; metadata?: Metadata | undefined },
  ) => void;
}

/** The types that the caller gave, in `schema`, for some of the columns. */
export type GivenTypes = ReadonlyMap<string, DataType>;

/** The planner asks only for columns that can be read. */
export function readableFields(columns: readonly SourceColumn[], requested: readonly number[]): Schema {
  return requested.map((index) => columns[index]).filter((column) => "type" in column);
}

/** Names several inputs that are read as one. */
export function labelOf(
  inputs: Pick<readonly (string | { readonly label: string })[], "length" | "at">,
): string {
  const input = inputs.at(0) ?? "";
  const first = typeof input === "string" ? input : input.label;
  return inputs.length === 1 ? first : `${first} and ${inputs.length - 1} more`;
}

interface ScanStep {
  workBytes(sizing: Sizing): number;
  open(sizing: Sizing): Omit<Part, "reservation" | "workBytes">;
  /** The scan's column that one of the step's is, if a filter on that may be applied before the step. */
  ownColumnOf?(column: number): number | undefined;
}

/** The scan, with a step of its own that keeps every row. */
export function withStep(
  scan: ScanOperator,
  { workBytes, open, ownColumnOf = () => undefined }: ScanStep,
): ScanOperator {
  return {
    ...scan,
    sourceBytes: (sizing) => (scan.sourceBytes?.(sizing) ?? 0) + blockSize(workBytes(sizing)),
    async produce(context, inputs, target) {
      const { reservation, sizing } = context;
      const step = { ...open(sizing), reservation, workBytes: workBytes(sizing) };
      // Progress goes by the scan's rows, with those that a filter lets it pass over.
      const first = target.steps[0] ?? target.sink;
      const counters = target.counters.map((each) =>
        each.before === first ? { ...each, before: step } : each,
      );
      const filters = filtersOn(target.filters, ownColumnOf);
      await scan.produce(context, inputs, through(step, { ...target, counters }, filters));
    },
  };
}

/** Tells the calling thread of each batch's rows, and waits for its answer. */
export const inOrderStep: PartCode<undefined> = {
  name: "in order",
  open: (context, _, next) => ({
    *push(batch, rows) {
      yield* context.wait(rows);
      yield* next.push(batch, rows);
    },
  }),
};
