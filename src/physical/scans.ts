// Asks the sources of a plan for their scans, and adds up how much those will read.

import type { Member } from "../../columns/types.ts";
import type { Operator } from "../../operators/operator.ts";
import type { ScanOperator, ScanRequest } from "../../operators/scan/source.ts";
import type { Limit } from "../logical/relation.ts";
import { indexesIn, type OpenSource } from "../logical/source-history.ts";
import type { Demand } from "./demand.ts";

const GUESSED_ROW_BYTES = 256;

/** The part of a source that a scan reads. */
export interface SourcePart extends Pick<ScanRequest, "rowLimit" | "wantsAllColumns"> {
  readonly names: ReadonlySet<string>;
}

/** Sees the scans and the limits of a plan as they are made. */
export interface ScanWatcher {
  /** The first rows of the source that are known to be enough for the limit above its scan, or `Infinity`. */
  rowsNeeded(source: OpenSource): number;
  /** Gives the scan that the plan is to have. */
  watch(source: OpenSource, scan: ScanOperator, part: SourcePart, demand: Demand): ScanOperator;
  noteLimit(limit: Limit, operator: Operator): void;
}

function describeScan({ detail, schema, rowGroups }: ScanOperator, rowLimit: number): string {
  return [
    detail,
    schema.length > 0 ? `columns ${schema.map(({ name }) => name).join(", ")}` : "no columns",
    ...(rowLimit < Infinity ? [`first ${rowLimit} rows`] : []),
    ...(rowGroups?.skipped ? [`skips ${rowGroups.skipped} of ${rowGroups.all} row groups`] : []),
  ].join("; ");
}

/** How much a plan will read. */
export interface InputSizes {
  /** What the scans will give; `Infinity` where that is not known. */
  readonly estimatedBytes: number;
  /** The part of that which is known, and which no limit can spare them. */
  readonly certainBytes: number;
  /** A looser guess that counts limits too, and only says how soon the query should get its turn. */
  readonly inputBytes: number;
}

/** Makes the scans of one plan, and keeps what they say of their sizes. */
export class Scans {
  readonly sizes = { estimatedBytes: 0, certainBytes: 0, inputBytes: 0 };
  readonly #readWhole: ReadonlySet<OpenSource>;
  readonly #watcher: ScanWatcher;

  constructor(readWhole: ReadonlySet<OpenSource>, watcher: ScanWatcher) {
    this.#readWhole = readWhole;
    this.#watcher = watcher;
  }

  /** @param atMost a looser bound on what is read */
  count(bytes: number | undefined, { mayStopEarly }: Demand, atMost = bytes ?? Infinity): void {
    this.sizes.estimatedBytes += bytes ?? Infinity;
    this.sizes.inputBytes += atMost;
    if (!mayStopEarly) this.sizes.certainBytes += bytes ?? 0;
  }

  async add(
    source: OpenSource,
    columns: readonly Member[],
    demand: Demand,
    mostRows = Infinity,
  ): Promise<ScanOperator> {
    const { opened } = source;
    const { allowCodes, conditions } = demand;
    const names = columns.map(({ name }) => name);
    const rowLimit = Math.min(mostRows, demand.limit ? this.#watcher.rowsNeeded(source) : Infinity);
    const wantsAllColumns = this.#readWhole.has(source);
    const part = { names: new Set(names), rowLimit, wantsAllColumns };
    const plain = await opened.scan({
      columns: indexesIn(source, names),
      allowCodes,
      conditions,
      rowLimit,
      wantsAllColumns,
    });
    const wholeBytes = plain.estimatedBytes ?? opened.wholeBytes ?? Infinity;
    this.count(plain.estimatedBytes, demand, Math.min(wholeBytes, rowLimit * GUESSED_ROW_BYTES));

    return this.#watcher.watch(source, { ...plain, detail: describeScan(plain, rowLimit) }, part, demand);
  }
}
