import type { Block } from "../../../memory/block.ts";
import { clamp, KiB, MiB, total } from "../../../memory/sizes.ts";
import { tableBytes } from "../build/table.ts";
import { Feed, isLive } from "../feed.ts";
import { Pile } from "../piles/pile.ts";
import { packRows, type Rows } from "../rows.ts";
import { type BySide, bySide, givesMatched, givesUnmatched, otherSide, type Side } from "../shape.ts";
import { arrangingBytes, MOST_PARTS } from "../sizes.ts";
import { type Join, type Outcome, type Phase, roomForTable, type Task } from "../task.ts";
import { hybridTasks } from "./hybrid.ts";
import { KeyFilter } from "./key-filter.ts";
import { splitJob } from "./split-job.ts";
import { tasksOfParts } from "./tasks-of-parts.ts";

/** Larger chunks fall out of the cache while they are gathered. */
const CHUNK_LIMITS = { bytes: 6 * MiB, batches: 1024 };
/** Smaller pieces cost too much each, on disk and in the lists of them. */
const LEAST_PIECE_BYTES = 24 * KiB;
const LEAST_PARTS = 4;
/** Parts are meant to be this much smaller than would just fit. A guess at the size gets more leeway. */
const LEEWAY = { known: 2, guessed: 6 };

/** Spills both sides of a task in parts by hash, a chunk at a time, and leaves a task for each part. */
export class Splitting implements Phase {
  readonly #join: Join;
  readonly #task: Task;
  readonly #firstSide: Side;
  /** The first side's size is known only once it has been split. */
  readonly #wasLive: boolean;
  /** The first of a side is for the rows that cannot match. */
  readonly #parts: BySide<Pile[]>;
  #side: Side;
  #feed: Feed;
  /** Rows that are in no chunk yet. */
  readonly #held: Rows[];
  #writes = 0;
  #filter: KeyFilter | undefined;

  constructor(join: Join, task: Task, side: Side, feed = new Feed(join.shop, task[side]), held: Rows[] = []) {
    join.shop.reservation.wantsShare = true;
    this.#join = join;
    this.#task = task;
    this.#firstSide = side;
    this.#wasLive = isLive(task[side]);
    this.#side = side;
    this.#feed = feed;
    this.#held = held;
    const length = this.#countParts() + 1;
    this.#parts = bySide((each) => Array.from({ length }, () => new Pile(task[each].pile.store)));
    this.#filter = task.depth === 0 ? KeyFilter.tryCreate(join.shop) : undefined;
  }

  async advance(): Promise<Outcome> {
    const { shop, tasks } = this.#join;
    while (this.#writes < shop.context.sizing.lanes) {
      const mustWrite =
        this.#held.some((rows) => rows.isOnLoan) || this.#nextChunk().length < this.#held.length;
      const rows = mustWrite ? undefined : this.#feed.take();
      if (rows) this.#held.push(rows);
      else if (!(mustWrite || this.#feed.isDone || this.#feed.isStarved) || !this.#tryWrite()) break;
    }
    if (this.#writes > 0 || this.#held.length > 0) return "wait";
    if (this.#feed.isStarved) await this.#feed.insist();
    if (!this.#feed.isDone) return "wait";
    if (this.#side === this.#firstSide) {
      if (this.#wasLive && this.#tryUndo()) return "done";
      const hybrid = hybridTasks(this.#join, this.#task, this.#side, this.#parts[this.#side], this.#filter);
      if (hybrid) {
        tasks.push(...hybrid);
        return "done";
      }
      this.#side = otherSide(this.#side);
      this.#feed = new Feed(shop, this.#task[this.#side]);
      return this;
    }
    this.#filter?.release();
    tasks.push(...tasksOfParts(this.#task, this.#parts, shop.budget * this.#task.thrift));
    return "done";
  }

  async shrink(): Promise<boolean> {
    this.#filter?.release();
    this.#filter = undefined;
    this.#held.push(...this.#feed.takeReadAhead());
    while (this.#tryWrite()) await this.#join.shop.settle();
    return true;
  }

  release(): void {
    for (const held of [...this.#held, ...this.#feed.takeReadAhead()]) held.release();
    this.#filter?.release();
  }

  /** If the pool was full only for a while and the first side would fit after all, the other need not be spilled. */
  #tryUndo(): boolean {
    const parts = this.#parts[this.#firstSide];
    if (total(parts, tableBytes) > roomForTable(this.#join, this.#task)) return false;
    for (const part of parts) this.#task[this.#firstSide].pile.absorb(part);
    this.#filter?.release();
    this.#join.tasks.push(this.#task);
    return true;
  }

  get #chunkBytes(): number {
    const { budget, context } = this.#join.shop;
    return Math.min(CHUNK_LIMITS.bytes, budget / (context.sizing.lanes + 1));
  }

  #countParts(): number {
    const { budget, sizes } = this.#join.shop;
    const supply = this.#task[this.#side];
    const guess = isLive(supply) ? Math.max(supply.input?.estimatedBytes ?? 0, 2 * budget) : 0;
    const held = total(this.#held, ({ bytes, count }) => tableBytes({ bytes, rows: count }));
    const bytes = (tableBytes(supply.pile) + held) * LEEWAY.known + guess * LEEWAY.guessed;
    const most = Math.min(Math.max(this.#chunkBytes, sizes.batchBytes) / LEAST_PIECE_BYTES, MOST_PARTS);
    return Math.ceil(clamp(bytes / Math.max(budget * this.#task.thrift, 1), LEAST_PARTS, most));
  }

  #nextChunk(): Rows[] {
    let room = this.#chunkBytes;
    return this.#held.slice(0, CHUNK_LIMITS.batches).filter(({ bytes, count }, index) => {
      room -= bytes + arrangingBytes(count, 0) - arrangingBytes(0, 0);
      return index === 0 || room >= 0;
    });
  }

  /** Without room for its scratch a chunk is halved, down to the one batch that the minimum provides for. */
  #tryWrite(): boolean {
    const { shop } = this.#join;
    for (let chunk = this.#nextChunk(); chunk.length > 0; chunk = chunk.slice(0, chunk.length >> 1)) {
      const rows = total(chunk, ({ count }) => count);
      const scratch = shop.scratch.tryBorrow(arrangingBytes(rows, chunk.length));
      if (scratch === undefined && this.#writes > 0) return false;
      if (scratch === undefined) continue;
      shop.start(this.#write(this.#held.splice(0, chunk.length), scratch));
      return true;
    }
    return false;
  }

  async #write(chunk: readonly Rows[], scratch: Block): Promise<void> {
    const { shop, shape } = this.#join;
    const [side, piles] = [this.#side, this.#parts[this.#side]];
    // Only rows that have been spilled can have been matched already.
    const mayBeDue =
      givesUnmatched(shape[side]) ||
      (givesMatched(shape[side]) && chunk.some((rows) => rows.marks === rows.address));
    this.#writes++;
    const fillsFilter = side === this.#firstSide;
    const filter = fillsFilter || this.#filter?.isWorthATest() ? this.#filter : undefined;
    const { selection, ends, matchlessFraction } = await shop.scope.run(splitJob, {
      shape: shape[side],
      rows: packRows(chunk),
      scratch: scratch.extent,
      parts: piles.length - 1,
      depth: this.#task.depth,
      filter: filter?.extent,
      fillsFilter,
      keepsMatchless: mayBeDue,
    });
    if (!fillsFilter) filter?.noteRejected(matchlessFraction);
    await piles[0].store.write(selection, ends, piles);
    for (const rows of chunk) rows.release();
    shop.scratch.giveBack(scratch);
    this.#writes--;
  }
}
