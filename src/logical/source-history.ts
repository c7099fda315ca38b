import type { Batch } from "../../columns/batch.ts";
import { wrapped } from "../../operators/queue.ts";
import type { Scan, ScanRequest, Source, SourceMemo, SourceOpener } from "../../operators/scan/source.ts";

/** The part of a source that a scan reads. */
export interface SourcePart extends Pick<ScanRequest, "rowLimit" | "wantsAllColumns"> {
  readonly names: ReadonlySet<string>;
}

/** What the attempts at a query have found out about one use of a source whose types are inferred. */
export class SourceHistory {
  memo: SourceMemo = {};
  /** The first rows, which a trial showed to be enough for the limit above their filter. */
  rowsNeeded = Infinity;
  readonly #confirmed: SourcePart[] = [];
  /** Of its latest scan: how things stood before it, and how far it has come. */
  #latest = { learned: undefined as unknown, confirmed: 0, rows: 0, isWhole: false };

  isConfirmed({ names, rowLimit, wantsAllColumns }: SourcePart): boolean {
    return this.#confirmed.some(
      (known) =>
        known.rowLimit >= rowLimit &&
        (known.wantsAllColumns || !wantsAllColumns) &&
        [...names].every((name) => known.names.has(name)),
    );
  }

  /** The rows so far have met a limit. What the scan found beyond them, in reading ahead, must change no type. */
  confirmRowsSoFar(part: SourcePart): void {
    const { learned, confirmed, rows, isWhole } = this.#latest;
    if (isWhole) return;
    this.memo = { learned };
    this.rowsNeeded = rows;
    this.#confirmed.splice(confirmed, Infinity, { ...part, rowLimit: rows });
  }

  /**
   * The scan, confirming its part once it has seen all of that.
   *
   * @param isUnderLimit its rows must be counted as they are used, which only the calling thread can do
   */
  watch(scan: Scan, part: SourcePart, isUnderLimit: boolean): Scan {
    this.#latest = { learned: this.memo.learned, confirmed: this.#confirmed.length, rows: 0, isWhole: false };
    this.memo.isConfirmed = false;
    if (isUnderLimit || !scan.produce) return wrapped(scan, (batches) => this.#watch(batches, part));
    const latest = this.#latest;
    return {
      ...scan,
      produce: async (...run) => {
        try {
          await scan.produce?.(...run);
          latest.isWhole = true;
        } finally {
          if (latest.isWhole || this.memo.isConfirmed) this.#confirmed.push(part);
        }
      },
    };
  }

  async *#watch(batches: AsyncIterable<Batch>, part: SourcePart): AsyncGenerator<Batch> {
    const latest = this.#latest;
    try {
      for await (const batch of batches) {
        latest.rows += batch.rows;
        yield batch;
      }
      latest.isWhole = true;
    } finally {
      if (latest.isWhole || this.memo.isConfirmed) this.#confirmed.push(part);
    }
  }
}

/** Lasts for one run of a query, through all its attempts. */
export class SourceHistories {
  readonly #byOpener = new Map<SourceOpener, SourceHistory[]>();

  get all(): SourceHistory[] {
    return [...this.#byOpener.values()].flat();
  }

  /** @param use how many times the plan has read this source before */
  of(opener: SourceOpener, use: number): SourceHistory {
    const histories = this.#byOpener.get(opener) ?? [];
    this.#byOpener.set(opener, histories);
    histories[use] ??= new SourceHistory();
    return histories[use];
  }
}

/** One use of a source in one attempt. The two sides of a self-join each have their own. */
export interface OpenSource {
  readonly opener: SourceOpener;
  readonly opened: Source;
  readonly history: SourceHistory;
}

/** The places of these columns among the source's. */
export function indexesIn({ opened }: OpenSource, names: readonly string[]): number[] {
  const indexes = new Map(opened.columns.map(({ name }, index) => [name, index]));
  return names.flatMap((name) => indexes.get(name) ?? []);
}
