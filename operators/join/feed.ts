import { maxBatchRows } from "../../columns/batch-size.ts";
import { formatBytes } from "../../errors/messages.ts";
import type { Block } from "../../memory/block.ts";
import { total } from "../../memory/sizes.ts";
import { windowBytesFor } from "../../spill/spill-sizes.ts";
import { readJob } from "./build/merge-jobs.ts";
import type { Input } from "./input.ts";
import type { Piece } from "./piles/ledger.ts";
import type { Pile } from "./piles/pile.ts";
import { planRead } from "./piles/plan-read.ts";
import { Rows } from "./rows.ts";
import { arrangingBytes } from "./sizes.ts";
import type { Workshop } from "./workshop.ts";

/** Rows that are still to be joined: spilled ones, and then what an input has yet to give. */
export interface Supply {
  readonly pile: Pile;
  readonly input?: Input | undefined;
}

export function isLive({ input }: Supply): boolean {
  return input !== undefined && !input.hasEnded;
}

export function isEmpty(supply: Supply): boolean {
  return supply.pile.rows === 0 && !isLive(supply);
}

/** Brings a supply into memory a batch at a time, reading ahead while the pool has room. Never waits. */
export class Feed {
  readonly #shop: Workshop;
  readonly #supply: Supply;
  readonly #ready: Rows[] = [];
  #reads = 0;
  #sifts = 0;
  #lent: Rows | undefined;

  constructor(shop: Workshop, supply: Supply) {
    this.#shop = shop;
    this.#supply = supply;
  }

  get isDone(): boolean {
    return this.#ahead === 0 && isEmpty(this.#supply);
  }

  get isReading(): boolean {
    return this.#reads + this.#sifts > 0;
  }

  /** It gives nothing more until the rows that it gave on loan are released. */
  get isBlocked(): boolean {
    return this.#lent !== undefined && !this.#lent.isReleased;
  }

  /** The next piece is one wide row, for which the pool had no room: see `insist`. */
  get isStarved(): boolean {
    return this.#ahead === 0 && !this.isBlocked && this.#supply.pile.rows > 0;
  }

  /** Rows that are ready, if any. Whatever it starts meanwhile ends with a change in the workshop. */
  take(): Rows | undefined {
    const { pile, input } = this.#supply;
    let rows = this.#ready.shift();
    const isIdle = rows === undefined && this.#ahead === 0;
    if (isIdle && pile.rows === 0 && !this.isBlocked && !input?.sieve) rows = input?.take();
    if (rows?.isOnLoan) this.#lent = rows;
    if (this.isBlocked) return rows;

    while (pile.rows > 0 && this.#ahead < this.#shop.context.sizing.lanes && this.#tryReadBatch());
    if (rows === undefined && this.isStarved) this.#tryReadLittle();
    if (pile.rows === 0) this.#trySift(isIdle);
    if (pile.rows === 0 && !this.isBlocked) input?.pull();
    return rows;
  }

  /** Reads a piece, into the minimum if it fits, and else into a block that it waits for. */
  async insist(): Promise<void> {
    if (this.#tryReadLittle()) return;
    const [piece] = this.#supply.pile.peek(1);
    this.#shop.releaseSpares();
    const purpose = `a row of ${formatBytes(piece.bytes)}`;
    this.#read(1, await this.#shop.reservation.reserveGrowth(this.#windowBytes(piece), purpose), undefined);
  }

  /** Gives up what has been read ahead. The workshop must have settled. */
  takeReadAhead(): Rows[] {
    return this.#ready.splice(0);
  }

  get #ahead(): number {
    return this.#reads + this.#sifts + this.#ready.length;
  }

  #windowBytes({ bytes }: Piece): number {
    return windowBytesFor(this.#supply.pile.store.storages, bytes);
  }

  /** One piece, or as many scraps as would make one, if the minimum's block for output is free to merge them in. */
  #tryReadLittle(): boolean {
    const { reservation, sizes } = this.#shop;
    const { pile } = this.#supply;
    const most = {
      rows: sizes.pieceRows,
      bytes: sizes.pieceBytes(pile.store.storages),
      stagingBytes: sizes.outputBytes,
    };
    const { pieces, bytes } = planRead(pile, most);
    const usual = sizes.windowBytes();
    const to = bytes <= usual ? this.#shop.take(usual) : reservation.tryReserve(bytes);
    const staging = pieces > 1 ? reservation.tryTake(sizes.outputBytes) : undefined;
    if (to) this.#read(staging ? pieces : 1, to, staging);
    return to !== undefined;
  }

  #tryReadBatch(): boolean {
    const { reservation, sizes } = this.#shop;
    const { pile } = this.#supply;
    const rows = maxBatchRows(pile.store.storages, sizes.batchBytes);
    const { pieces, bytes, stagingBytes } = planRead(pile, {
      rows,
      bytes: sizes.batchBytes,
      stagingBytes: Infinity,
    });
    const to = reservation.tryReserve(bytes);
    const staging = to && pieces > 1 ? reservation.tryReserve(stagingBytes) : undefined;
    if (to && (pieces === 1 || staging)) {
      this.#read(pieces, to, staging);
      return true;
    }
    to?.release();
    return false;
  }

  /** The minimum's block for output serves as scratch, if nothing else is under way. */
  #trySift(mayUseMinimum: boolean): void {
    const shop = this.#shop;
    const { reservation, sizes } = shop;
    const { input } = this.#supply;
    if (!input?.sieve || !input.isReady || this.#ahead >= sizes.probes) return;
    // The marks of the input's rows may need the window that a piece is in.
    if (this.#reads > 0 || this.#ready.some((rows) => rows.isOnLoan)) return;
    const scratch =
      reservation.tryReserve(arrangingBytes(sizes.batchRows, 1)) ??
      (mayUseMinimum ? reservation.tryTake(sizes.outputBytes) : undefined);
    const rows = scratch && input.take();
    if (scratch === undefined || rows === undefined) return;
    if (rows.isOnLoan || scratch.fromMinimum) this.#lent = rows;
    const finish = (passed: Rows | undefined): void => {
      for (const spent of [rows, scratch]) spent.release();
      this.#sifts--;
      if (passed) this.#ready.push(passed);
    };
    this.#sifts++;
    shop.start(input.sieve.sift(rows, scratch).then(finish));
  }

  #read(count: number, to: Block, staging: Block | undefined): void {
    const { pile } = this.#supply;
    const taken = pile.take(count);
    const pieces = taken.map((piece) => ({
      rows: piece.rows,
      windowBytes: this.#windowBytes(piece),
      ...pile.store.startReading(piece),
    }));
    const read = { format: pile.store.spills.format, pieces, staging: staging?.extent, to: to.extent };
    const finish = (): void => {
      staging?.release();
      for (const piece of taken) pile.store.release(piece);
      this.#reads--;
      this.#ready.push(new Rows({ block: to, rows: total(taken, ({ rows }) => rows) }, to.fromMinimum));
    };
    const shop = this.#shop;
    this.#reads++;
    shop.start(
      shop.withWorkspace((workspace) => shop.scope.run(readJob, { workspace, ...read })).then(finish),
    );
  }
}
