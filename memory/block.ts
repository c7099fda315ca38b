import type { Extent } from "./free-list.ts";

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
