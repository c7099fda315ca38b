import type { Batch } from "../../../columns/batch.ts";
import { selectRange } from "../../../columns/selection.ts";
import { Feed } from "../feed.ts";
import type { Join, Outcome, Phase } from "../task.ts";

export async function addToBacklog({ backlog }: Join, batches: readonly Batch[]): Promise<void> {
  for (const { block, rows } of batches) {
    await backlog.write(selectRange({ batch: block.address, start: 0, end: rows }, backlog.store.storages));
    block.release();
  }
}

/** Hands on the output that a shrink had to spill. */
export class Replaying implements Phase {
  readonly #join: Join;
  readonly #feed: Feed;

  constructor(join: Join) {
    this.#join = join;
    this.#feed = new Feed(join.shop, { pile: join.backlog });
  }

  async advance(): Promise<Outcome> {
    const rows = this.#feed.take();
    if (rows) return rows.batch;
    if (this.#feed.isStarved) await this.#feed.insist();
    return this.#feed.isDone ? "done" : "wait";
  }

  async shrink(): Promise<boolean> {
    await addToBacklog(
      this.#join,
      this.#feed.takeReadAhead().map(({ batch }) => batch),
    );
    return true;
  }

  release(): void {
    for (const rows of this.#feed.takeReadAhead()) rows.release();
  }
}
