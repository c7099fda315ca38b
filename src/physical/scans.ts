import type { Member } from "../../columns/types.ts";
import type { Operator } from "../../operators/operator.ts";
import type { ScanOperator } from "../../operators/scan/source.ts";
import type { Limit } from "../logical/relation.ts";
import {
  indexesIn,
  type OpenSource,
  type SourceHistory,
  type SourcePart,
} from "../logical/source-history.ts";
import type { Demand } from "./demand.ts";

const GUESSED_ROW_BYTES = 256;

/** A scan whose columns were inferred from a sample, and have not been confirmed. */
export interface Doubt {
  readonly reaches: Demand["reaches"];
  /** Running either to its end settles it. The trial stops with the limit above the scan, if there is one. */
  readonly scan: Operator;
  readonly trial: Operator;
  isSettled(): boolean;
}

interface TentativeScan {
  readonly scan: ScanOperator;
  readonly history: SourceHistory;
  readonly part: SourcePart;
  readonly demand: Demand;
}

/** Finds how many rows of the scan the limit above it takes. Only those are then confirmed, and read again. */
function peekTrial(limit: Operator, { history, part }: TentativeScan): Operator {
  return {
    ...limit,
    async *run(context, inputs) {
      history.countRows();
      yield* limit.run?.(context, inputs) ?? [];
      history.confirmRowsSoFar(part);
    },
  };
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

/** Makes the scans of one plan, and keeps what they say of their sizes and of their types. */
export class Scans {
  readonly sizes = { estimatedBytes: 0, certainBytes: 0, inputBytes: 0 };
  /** The operator of each limit. */
  readonly limits = new Map<Limit | undefined, Operator>();
  readonly #readWhole: ReadonlySet<OpenSource>;
  readonly #tentative: TentativeScan[] = [];

  constructor(readWhole: ReadonlySet<OpenSource>) {
    this.#readWhole = readWhole;
  }

  get doubts(): Doubt[] {
    return this.#tentative.map((tentative) => {
      const { scan, history, part, demand } = tentative;
      const limit = part.rowLimit === Infinity ? this.limits.get(demand.limit) : undefined;
      return {
        reaches: demand.reaches,
        scan,
        trial: limit ? peekTrial(limit, tentative) : scan,
        isSettled: () => history.isConfirmed(part),
      };
    });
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
    const { opened, history } = source;
    const { allowCodes, conditions } = demand;
    const names = columns.map(({ name }) => name);
    const rowLimit = Math.min(mostRows, demand.limit ? history.rowsNeeded : Infinity);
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

    const isInDoubt = plain.isTentative && rowLimit > 0 && !history.isConfirmed(part);
    const scan = {
      ...(isInDoubt ? history.watch(plain, part) : plain),
      detail: describeScan(plain, rowLimit),
    };
    if (isInDoubt) this.#tentative.push({ scan, history, part, demand });
    return scan;
  }
}
