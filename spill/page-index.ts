import { append, readExactly } from "./file-io.ts";
import type { FileSet } from "./file-set.ts";
import type { SpillFile } from "./spill-file.ts";

/** One record batch of a run. */
export interface SpilledPage {
  readonly firstRow: number;
  readonly rows: number;
  readonly position: number;
  /** A block of this size holds it. */
  readonly bytes: number;
}

const FIELDS = 4;
const ENTRY_BYTES = FIELDS * Float64Array.BYTES_PER_ELEMENT;
const MOST_ON_HEAP = 1024;

/** Finds the batches of a run by the numbers of their rows. All but the last few entries are in a file. */
export class PageIndex {
  readonly #files: FileSet;
  #file: SpillFile | undefined;
  #start = 0;
  #written = 0;
  #last: SpilledPage[] = [];

  constructor(files: FileSet) {
    this.#files = files;
  }

  add(pages: readonly SpilledPage[]): void {
    this.#last = this.#last.concat(pages);
    if (this.#last.length < MOST_ON_HEAP) return;
    if (this.#file === undefined) {
      this.#file = this.#files.startRun();
      this.#start = this.#file.size;
    }
    const fields = this.#last.flatMap(({ firstRow, rows, position, bytes }) => [
      firstRow,
      rows,
      position,
      bytes,
    ]);
    append(this.#file.tail, new Uint8Array(Float64Array.from(fields).buffer));
    this.#written += this.#last.splice(0).length;
  }

  finish(): void {
    if (this.#file) this.#file.hasWriter = false;
  }

  release(): void {
    if (this.#file) this.#files.releaseRun(this.#file);
  }

  /** Up to `count` neighbours, of which one has that row. Their place is the same for all of their rows. */
  around(row: number, count: number): SpilledPage[] {
    let [low, high] = [0, Math.ceil((this.#written + this.#last.length) / count)];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (this.#read(middle * count, 1)[0].firstRow <= row) low = middle;
      else high = middle;
    }
    return this.#read(low * count, count);
  }

  #read(first: number, count: number): SpilledPage[] {
    const onDisk = Math.max(Math.min(count, this.#written - first), 0);
    const fields = new Float64Array(onDisk * FIELDS);
    const tail = onDisk > 0 ? this.#file?.tail : undefined;
    if (tail)
      readExactly(tail.fd, tail.folder, this.#start + first * ENTRY_BYTES, new Uint8Array(fields.buffer));
    const pages = Array.from({ length: onDisk }, (_, page) => {
      const [firstRow, rows, position, bytes] = fields.subarray(page * FIELDS);
      return { firstRow, rows, position, bytes };
    });
    const from = Math.max(first - this.#written, 0);
    return pages.concat(this.#last.slice(from, from + count - onDisk));
  }
}
