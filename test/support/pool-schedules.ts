import assert from "node:assert/strict";
import { minimumOf } from "../../memory/claim.ts";
import { Pool } from "../../memory/pool.ts";
import { KiB, total } from "../../memory/sizes.ts";
import { randomIntegers } from "./tables.ts";

const WHOLE = { address: 4 * KiB, size: 128 * KiB };
const [ABORTED, SHRINK_FAILED] = ["aborted", "a shrink failed"];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Queries that do to one pool whatever operators may, at moments drawn from a seed. It needs fake timers. */
class Schedule {
  pool = new Pool(WHOLE);
  /** Each live block, and the reservation that should have it. */
  blocks = new Map();
  outcomes = [];
  unfinished = 0;

  constructor(seed) {
    this.draw = randomIntegers(seed);
    this.pool.onRelease = (block) => assert(this.blocks.delete(block), "a block was released twice");
  }

  check() {
    const { pool } = this;
    const regions = [...pool.admissions].map(({ region }) => region);
    const [inside, growth] = [true, false].map((is) =>
      [...this.blocks.keys()].filter((b) => b.fromMinimum === is),
    );
    for (const extents of [inside, [...regions, ...growth]]) {
      let end = WHOLE.address;
      for (const { address, size } of extents.toSorted((a, b) => a.address - b.address)) {
        assert(address >= end, "blocks overlap");
        end = address + size;
      }
      assert(end <= WHOLE.address + WHOLE.size, "a block lies outside the pool");
    }
    for (const { address, size, owner } of inside) {
      const { region } = owner.admission;
      assert(
        address >= region.address && address + size <= region.address + region.size,
        "outside its minimum",
      );
    }
    assert.equal(
      pool.reservedBytes,
      total([...regions, ...growth], ({ size }) => size),
    );
    for (const holder of pool.reservations) {
      assert.equal(
        holder.growthBytes,
        total(this.growthOf(holder), ({ size }) => size),
      );
    }
  }

  growthOf(holder) {
    return [...this.blocks]
      .filter(([block, owner]) => owner === holder && !block.fromMinimum)
      .map(([b]) => b);
  }

  keep(holder, block) {
    if (block) this.blocks.set(block, holder);
    this.check();
  }

  /** Notes a block in the tick of its grant, since a shrink or the query's end may come before its promise. */
  watchClaims() {
    const claim = this.pool.claim.bind(this.pool);
    this.pool.claim = (holder, size, purpose, hold) =>
      claim(holder, size, purpose, (extent) => {
        const block = hold(extent);
        this.blocks.set(block, holder);
        return block;
      });
  }

  equip(holder, state) {
    const { draw } = this;
    holder.wantsShare = draw(2) === 0;
    const kind = draw(12);
    if (kind === 0) return;
    holder.onShrink = async () => {
      await sleep(kind === 1 ? draw(4000) : draw(20));
      if (kind === 2) throw SHRINK_FAILED;
      // As a writer waits for its stream, and an operator for a step of its own.
      if (kind === 3) await state.step;
      for (const block of this.growthOf(holder)) if (kind !== 4 || draw(2)) block.release();
    };
  }

  async step(admission, depth) {
    const { draw } = this;
    const pick = (items) => items[draw(items.length)];
    const holder = pick(admission.reservations);
    const action = draw(20);
    if (action < 2) this.keep(holder, holder.tryTake(1 + draw(4 * KiB)));
    else if (action < 8) this.keep(holder, holder.tryReserve(1 + draw(24 * KiB)));
    else if (action < 11) {
      const bytes = 1 + draw(draw(4) ? 16 * KiB : 110 * KiB);
      const block = holder.tryReserve(bytes);
      this.keep(holder, block);
      if (!block) await holder.reserveGrowth(bytes, "a value");
    } else if (action < 13) {
      const block = pick(this.growthOf(pick(admission.reservations)));
      if (block && holder.tryAdopt(block)) this.keep(holder, block);
    } else if (action < 16) pick([...this.blocks].filter(([, owner]) => owner === holder))?.[0].release();
    else if (action < 18) await sleep(draw(100));
    else {
      admission.idleSince = performance.now();
      await (action === 18 && depth < 2 ? this.query(depth + 1) : sleep(draw(draw(8) ? 200 : 14_000)));
      admission.idleSince = undefined;
    }
  }

  request(control) {
    const { draw } = this;
    const most = [2, 12, 40][draw(3)] * KiB;
    const minimums = Array.from({ length: 1 + draw(3) }, () => ({ name: "Sort", bytes: 1 + draw(most) }));
    const canStartAgain = draw(2) === 0;
    return {
      label: "a query",
      minimums,
      control,
      inputBytes: draw(2) ? draw(6 * KiB) : Infinity,
      wantsWholePool: draw(20) === 0,
      canStartAgain: () => canStartAgain,
      reducedMinimums: (bytes) =>
        minimums.map((each) => ({
          ...each,
          bytes: each.bytes * Math.min(1, (KiB + bytes) / minimumOf(minimums)),
        })),
    };
  }

  async query(depth, delay = 0) {
    const control = new AbortController();
    const state = { step: undefined };
    let admission = null;
    this.unfinished++;
    await sleep(delay);
    if (this.draw(8) === 0) setTimeout(() => control.abort(ABORTED), this.draw(1500));
    try {
      admission = await this.pool.admit(this.request(control));
      for (const holder of admission.reservations) this.equip(holder, state);
      for (let steps = this.draw(25); steps > 0; steps--) {
        const step = this.step(admission, depth);
        state.step = Promise.allSettled([step]);
        await step;
        this.check();
      }
      this.outcomes.push(admission.isReduced ? "finished reduced" : "finished");
    } catch (error) {
      this.outcomes.push(error.code === "MEMORY_LIMIT" ? "refused" : error);
    }
    control.abort();
    admission?.close();
    this.unfinished--;
  }
}

export const OUTCOMES = ["finished", "finished reduced", "refused", ABORTED, SHRINK_FAILED];

/** Throws on a deadlock, an overlap, a miscount or a leak. Gives how each query ended. */
export async function runSchedule(seed, vi) {
  const schedule = new Schedule(seed);
  const { pool, draw, outcomes } = schedule;
  schedule.watchClaims();
  for (let count = 2 + draw(12); count > 0; count--) void schedule.query(0, draw(1000));
  for (let seconds = 0; schedule.unfinished > 0; seconds++) {
    assert(seconds < 600, `deadlock with seed ${seed}`);
    await vi.advanceTimersByTimeAsync(1000);
  }
  for (const outcome of outcomes) if (!OUTCOMES.includes(outcome)) throw outcome;
  assert.deepEqual([pool.reservedBytes, pool.queuedQueries, schedule.blocks.size], [0, 0, 0]);
  assert.deepEqual(pool.take(WHOLE.size), WHOLE);
  vi.clearAllTimers();
  return outcomes;
}
