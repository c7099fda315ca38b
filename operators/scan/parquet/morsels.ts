import { clamp, total } from "../../../memory/sizes.ts";
import type { MorselPage } from "./morsel-page.ts";
import { holdsMorsel, packMorsels } from "./morsel-page.ts";
import type { RowGroup, ScanPlan } from "./plan.ts";

/** Small row groups go together, and large ones are cut, to make morsels of between so many rows. */
const MORSEL_ROWS = { least: 1 << 16, most: 1 << 19 };
/** So that no thread is left alone with much of the work. */
const MORSELS_PER_THREAD = 4;
/** A morsel that begins in mid-page decodes that page's start again, so it must span several. */
const LEAST_PAGES = 4;

/** Cuts a scan into morsels. */
export class Morsels {
  readonly #plan: ScanPlan;
  readonly #morsels: RowGroup[][] = [];
  /** The latest, which the other tasks will soon want too. */
  #page: MorselPage | undefined;

  constructor(plan: ScanPlan, threads: number) {
    this.#plan = plan;
    const allRows = total(plan.groups, ({ rows }) => rows);
    const least = Math.min(MORSEL_ROWS.least, allRows / (threads * MORSELS_PER_THREAD));
    let rows = Infinity;
    for (const range of plan.groups.flatMap((group) => (threads > 1 ? this.#cut(group) : group))) {
      if (rows >= least) {
        this.#morsels.push([]);
        rows = 0;
      }
      this.#morsels[this.#morsels.length - 1].push(range);
      rows += range.rows - (range.rowsDone ?? 0);
    }
  }

  get count(): number {
    return this.#morsels.length;
  }

  groupsOf(morsel: number): readonly RowGroup[] {
    return this.#morsels[morsel];
  }

  /** Whether it is a further part of the one row group that the morsel before is a part of. */
  continues(morsel: number): boolean {
    const [before, own] = [this.#morsels[morsel - 1], this.#morsels[morsel]];
    return own.length === 1 && before.length === 1 && own[0].index === before[0].index;
  }

  pageFrom(morsel: number): MorselPage {
    if (!(this.#page && holdsMorsel(this.#page, morsel)))
      this.#page = packMorsels(this.#plan, this.#morsels, morsel);
    return this.#page;
  }

  #cut(group: RowGroup): RowGroup[] {
    const { index, rows, rowsDone } = group;
    const { leaves, nestings } = this.#plan;
    // The pages of a nested column do not say which rows they hold.
    if (rows <= MORSEL_ROWS.most || rowsDone || nestings.some(Boolean)) return [group];
    const pages = leaves.reduce((least, leafIn) => Math.min(least, leafIn(index).chunk.dataPages), Infinity);
    const length = clamp(Math.floor(pages / LEAST_PAGES), 1, Math.ceil(rows / MORSEL_ROWS.most));
    const rowAt = (cut: number): number => Math.floor((rows * cut) / length);
    return Array.from({ length }, (_, cut) => ({ index, rowsDone: rowAt(cut), rows: rowAt(cut + 1) }));
  }
}
