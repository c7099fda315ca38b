import { countedInOrder } from "../../operators/scan/scan-steps.ts";
import type {
  Listing,
  Scan,
  ScanRequest,
  Source,
  SourceMemo,
  SourceOpener,
} from "../../operators/scan/source.ts";

/** The part of a source that a scan reads. */
export interface SourcePart extends Pick<ScanRequest, "rowLimit" | "wantsAllColumns"> {
  readonly names: ReadonlySet<string>;
}

/** What the attempts at a query have found out about one use of a source whose types are inferred. */
export class SourceHistory {
  listing: Listing | undefined;
  memo: SourceMemo = {};
  /** The first rows, which a trial showed to be enough for the limit above their filter. */
  rowsNeeded = Infinity;
  readonly #confirmed: SourcePart[] = [];
  /** Of its latest scan: how things stood before it, and how far it has come. */
  #latest = { learned: undefined as unknown, confirmed: 0, rows: 0, isWhole: false, isCounted: false };

  /** Other files will be read, of which nothing is known. */
  forget(): void {
    this.memo = {};
    this.rowsNeeded = Infinity;
    this.#confirmed.length = 0;
  }

  isConfirmed({ names, rowLimit, wantsAllColumns }: SourcePart): boolean {
    return this.#confirmed.some(
      (known) =>
        known.rowLimit >= rowLimit &&
        (known.wantsAllColumns || !wantsAllColumns) &&
        [...names].every((name) => known.names.has(name)),
    );
  }

  /** Before its scan starts, for `confirmRowsSoFar`. */
  countRows(): void {
    this.#latest.isCounted = true;
  }

  /** The rows so far have met a limit. What the scan found beyond them, in reading ahead, must change no type. */
  confirmRowsSoFar(part: SourcePart): void {
    const { learned, confirmed, rows, isWhole } = this.#latest;
    if (isWhole) return;
    this.memo = { learned };
    this.rowsNeeded = rows;
    this.#confirmed.splice(confirmed, Infinity, { ...part, rowLimit: rows });
  }

  /** The scan, confirming its part once it has seen all of that. */
  watch(scan: Scan, part: SourcePart): Scan {
    const latest = {
      learned: this.memo.learned,
      confirmed: this.#confirmed.length,
      rows: 0,
      isWhole: false,
      isCounted: false,
    };
    const counted = countedInOrder(scan, latest);
    this.#latest = latest;
    this.memo.isConfirmed = false;
    return {
      ...counted,
      produce: async (...run) => {
        try {
          await (latest.isCounted ? counted : scan).produce(...run);
          latest.isWhole = true;
        } finally {
          if (latest.isWhole || this.memo.isConfirmed) this.#confirmed.push(part);
        }
      },
    };
  }
}

/** Lasts for one run of a query, through all its attempts. */
export class SourceHistories {
  /** A sketch of the query has guessed which files they need. */
  areGuessed = false;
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
