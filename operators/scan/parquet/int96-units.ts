import type { TimeUnit } from "../../../columns/types.ts";
import type { SpillwayError } from "../../../errors/spillway-error.ts";
import { PhysicalType } from "../../../formats/parquet/enums.ts";
import { unreadable } from "../../../formats/parquet/errors.ts";
import type { LeafFormat } from "../../../formats/parquet/leaf-chunk.ts";
import { INT96_TO_NANOSECONDS } from "../../../kernels/layout/parquet-conversions.ts";
import { ReadAgain, type SourceMemo } from "../source.ts";

/** Each leaf that changes its unit costs the query an attempt, so after this many they all change. */
const MOST_CHANGES = { toMicroseconds: 8, toNanoseconds: 4 };

/** Leaves go by their paths in lower case, since files may differ in that. */
interface Learned {
  prefersMicroseconds: boolean;
  readonly beyondNanoseconds: Set<string>;
  readonly finerThanMicroseconds: Set<string>;
}

/**
 * No unit holds every INT96 timestamp. They are read as nanoseconds, or as microseconds for a query that needs the
 * range, until a leaf shows a value that only the other unit holds.
 */
export class Int96Units {
  readonly #path: string;
  readonly #memo: SourceMemo;
  readonly #learned: Learned;

  constructor(path: string, memo: SourceMemo) {
    memo.learned ??= {
      prefersMicroseconds: false,
      beyondNanoseconds: new Set(),
      finerThanMicroseconds: new Set(),
    } satisfies Learned;
    this.#path = path;
    this.#memo = memo;
    this.#learned = memo.learned as Learned;
  }

  /** Asked only for a leaf that is INT96. */
  readonly unitOf = (leaf: string): TimeUnit => {
    const learned = this.#learned;
    this.#memo.preferMicroseconds ??= () => {
      const isNew = !learned.prefersMicroseconds;
      learned.prefersMicroseconds = true;
      return isNew;
    };
    if (this.#needsMicroseconds(leaf)) return "us";
    const finer = learned.finerThanMicroseconds;
    const needsNanoseconds = finer.has(leaf.toLowerCase()) || finer.size >= MOST_CHANGES.toNanoseconds;
    return learned.prefersMicroseconds && !needsNanoseconds ? "us" : "ns";
  };

  mayChange({ physicalType, name }: LeafFormat): boolean {
    return physicalType === PhysicalType.int96 && !this.#needsMicroseconds(name);
  }

  /** Gives what the scan must throw for a value that the leaf's unit cannot hold. */
  misfit({ name, conversion }: LeafFormat): SpillwayError {
    const { beyondNanoseconds, finerThanMicroseconds } = this.#learned;
    if (conversion === INT96_TO_NANOSECONDS) beyondNanoseconds.add(name.toLowerCase());
    else if (!this.#needsMicroseconds(name)) finerThanMicroseconds.add(name.toLowerCase());
    else {
      return unreadable(
        this.#path,
        `in column "${name}", INT96 timestamps lie outside the years 1677 to 2262, so do not fit nanoseconds, and ` +
          "are not all exact in microseconds. Write them in a coarser unit, or leave the column out with select()",
      );
    }
    return new ReadAgain(this.#path);
  }

  #needsMicroseconds(leaf: string): boolean {
    const beyond = this.#learned.beyondNanoseconds;
    return beyond.has(leaf.toLowerCase()) || beyond.size >= MOST_CHANGES.toMicroseconds;
  }
}
