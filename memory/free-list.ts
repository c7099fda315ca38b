// Ranges of addresses: the list of those that are free, and the blocks that are handed out.

/** A range of addresses in the engine's memory. */
export interface Extent {
  readonly address: number;
  readonly size: number;
}

/** The free parts of a range. It hands out the lowest that fits, since untouched pages cost no RSS. */
export class FreeList {
  /** In address order, and never adjacent. */
  readonly #gaps: { address: number; size: number }[];

  constructor({ address, size }: Extent) {
    this.#gaps = size > 0 ? [{ address, size }] : [];
  }

  take(size: number): number | undefined {
    const index = this.#gaps.findIndex((gap) => gap.size >= size);
    if (index < 0) return undefined;
    const gap = this.#gaps[index];
    const { address } = gap;
    gap.address += size;
    gap.size -= size;
    if (gap.size === 0) this.#gaps.splice(index, 1);
    return address;
  }

  /** The highest that fits. */
  takeLast(size: number): number | undefined {
    const index = this.#gaps.findLastIndex((gap) => gap.size >= size);
    if (index < 0) return undefined;
    const gap = this.#gaps[index];
    gap.size -= size;
    if (gap.size === 0) this.#gaps.splice(index, 1);
    return gap.address + gap.size;
  }

  give({ address, size }: Extent): void {
    const gaps = this.#gaps;
    const index = gaps.findLastIndex((gap) => gap.address < address) + 1;
    gaps.splice(index, 0, { address, size });
    this.#joinWithNext(index);
    this.#joinWithNext(index - 1);
  }

  #joinWithNext(index: number): void {
    const gap = this.#gaps[index];
    const next = this.#gaps[index + 1];
    if (gap === undefined || next === undefined || gap.address + gap.size !== next.address) return;
    gap.size += next.size;
    this.#gaps.splice(index + 1, 1);
  }
}

/** The first `bytes` of it, or as much as there is, and the rest. */
export function splitExtent({ address, size }: Extent, bytes: number): [Extent, Extent] {
  const taken = Math.min(bytes, size);
  return [
    { address, size: taken },
    { address: address + taken, size: size - taken },
  ];
}

export interface BlockOwner {
  forget(block: Block): void;
}

/** A reserved piece of the pool. Its contents start out as whatever the last holder left. */
export class Block implements Extent {
  readonly address: number;
  readonly size: number;
  /** Part of its owner's minimum, so it can be lent to another operator but not given away. */
  readonly fromMinimum: boolean;
  owner: BlockOwner | undefined;

  constructor(extent: Extent, fromMinimum: boolean, owner: BlockOwner | undefined) {
    this.address = extent.address;
    this.size = extent.size;
    this.fromMinimum = fromMinimum;
    this.owner = owner;
  }

  /** The form that a job takes. */
  get extent(): Extent {
    return { address: this.address, size: this.size };
  }

  /** Safe to repeat, since the end of a query releases whatever its operators still hold. */
  release(): void {
    const { owner } = this;
    this.owner = undefined;
    owner?.forget(this);
  }
}
