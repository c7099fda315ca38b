// Cuts a Parquet scan into morsels, which may span files. Tasks are told of them in pages of numbers, which go to
// another thread for far less than objects do.

import { PACKED_CHUNK, packChunk, unpackChunk } from "../../../formats/parquet/chunk.ts";
import type { LeafChunk, LeafFormat } from "../../../formats/parquet/cursor.ts";
import type { TaskFile } from "../../../io/task-file.ts";
import { clamp, total } from "../../../memory/sizes.ts";
import type { GroupPlace } from "./footer.ts";
import type { RowGroup, ScanPlan } from "./plan.ts";

/** Some rows of one of a plan's row groups. */
export interface GroupRange {
  readonly group: number;
  readonly start: number;
  readonly end: number;
}

/** The same, with all that it takes to read them. */
export interface StoredRange extends GroupRange, Omit<GroupPlace, "footer" | "file"> {
  /** Unset for one that is not local. */
  readonly file: TaskFile | undefined;
  readonly leaves: readonly LeafChunk[];
}

/** The ranges of some morsels, from number `first` on. */
export interface MorselPage {
  readonly first: number;
  /** Where each morsel ends in `numbers`. */
  readonly ends: readonly number[];
  readonly numbers: Float64Array;
  /** What `numbers` refer to by place. */
  readonly files: readonly (TaskFile | undefined)[];
  readonly codes: readonly Uint16Array[];
}

/** A page has morsels up to about this many numbers. */
const PAGE_NUMBERS = 1 << 15;

function packMorsels(
  { footer, leaves }: ScanPlan,
  morsels: readonly (readonly RowGroup[])[],
  first: number,
): MorselPage {
  const [numbers, ends]: number[][] = [[], []];
  const files: (TaskFile | undefined)[] = [];
  const codes: Uint16Array[] = [];
  while (numbers.length < PAGE_NUMBERS && first + ends.length < morsels.length) {
    for (const { index: group, rows, rowsDone = 0 } of morsels[first + ends.length]) {
      const { file, input, index } = footer.places[group];
      const local = "local" in file ? file.local : undefined;
      if (files.length === 0 || local !== files.at(-1)) files.push(local);
      numbers.push(group, rowsDone, rows, files.length - 1, input, index);
      for (const leafIn of leaves) {
        const leaf = leafIn(group);
        packChunk(leaf.chunk, numbers);
        numbers.push(leaf.codes ? codes.push(leaf.codes) - 1 : -1);
      }
    }
    ends.push(numbers.length);
  }
  return { first, ends, numbers: new Float64Array(numbers), files, codes };
}

export function holdsMorsel({ first, ends }: MorselPage, morsel: number): boolean {
  return morsel >= first && morsel < first + ends.length;
}

export function* rangesOf(
  { first, ends, numbers, files, codes }: MorselPage,
  morsel: number,
  formats: readonly LeafFormat[],
): Generator<StoredRange> {
  let at = ends[morsel - first - 1] ?? 0;
  const next = (): number => numbers[at++];
  while (at < ends[morsel - first]) {
    yield {
      group: next(),
      start: next(),
      end: next(),
      file: files[next()],
      input: next(),
      index: next(),
      leaves: formats.map((format) => {
        const chunk = unpackChunk(numbers, at);
        at += PACKED_CHUNK;
        return { format, chunk, codes: codes[next()] };
      }),
    };
  }
}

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
