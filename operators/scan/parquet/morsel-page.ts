// Tasks are told of morsels in pages of numbers, which go to another thread for far less than objects do.

import { PACKED_CHUNK, packChunk, unpackChunk } from "../../../formats/parquet/chunk.ts";
import type { LeafChunk, LeafFormat } from "../../../formats/parquet/leaf-chunk.ts";
import type { TaskFile } from "../../../io/task-file.ts";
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

export function packMorsels(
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
