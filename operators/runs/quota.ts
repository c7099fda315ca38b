// A quota keeps only the first rows of each group, in every chunk and every round. A group may span any number of
// rounds.

import { BatchBuilder } from "../../columns/batch.ts";
import { gatherColumn } from "../../columns/gather.ts";
import type { Slice } from "../../columns/selection.ts";
import { formatBytes } from "../../errors/messages.ts";
import { SAMPLE_BATCH, SAMPLE_COUNT, SAMPLE_ROW, SAMPLE_SIZE } from "../../kernels/layout/operators.ts";
import type { Block } from "../../memory/free-list.ts";
import { type Arena, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { OperatorContext } from "../operator.ts";
import type { RunSizes } from "./run-sizes.ts";
import type { Round } from "./run-tasks.ts";
import type { MemoryRun, Quota } from "./runs.ts";

/**
 * Holds a group to its quota from one round of a merge to the next. A round's task sees only its own rows, so
 * this remembers the group that the last round ended in, and how many rows that has had.
 */
export class QuotaKeeper {
  readonly quota: Quota;
  /** The address of the group keys, as kernels read them. */
  readonly keyList: number;

  readonly #context: OperatorContext;
  readonly #sizes: RunSizes;
  /** One row of a run, with only its group keys filled in. */
  #group: Block;
  #groupRows = 0;
  #hasOutput = false;

  constructor(context: OperatorContext, sizes: RunSizes, quota: Quota, keyList: number, group: Block) {
    this.quota = quota;
    this.keyList = keyList;
    this.#context = context;
    this.#sizes = sizes;
    this.#group = group;
  }

  /** No later row of this merge can be wanted. */
  get isSpent(): boolean {
    return this.quota.groupKeys.length === 0 && this.#groupRows >= this.quota.count;
  }

  isTooSmallFor({ groupBytes }: RunSizes): boolean {
    return groupBytes > this.#group.size;
  }

  /**
   * Makes room for the widest keys of the input so far.
   *
   * @param shrink frees the operator's own memory
   */
  async fitKeys(shrink: () => Promise<void>): Promise<void> {
    const { reservation } = this.#context;
    const bytes = this.#sizes.groupBytes;
    if (bytes <= this.#group.size) return;
    this.#group.release();
    const block = reservation.tryReserve(bytes);
    if (block === undefined) await shrink();
    this.#group = block ?? (await reservation.reserve(bytes, `a key of ${formatBytes(bytes)}`));
  }

  /**
   * Says whether a merge that now begins is to use this. Once there is output, its count must outlast any
   * pass that comes between, and such a pass merely keeps more rows than it needs to.
   */
  begin(isLast: boolean): boolean {
    if (!this.#hasOutput) this.#groupRows = 0;
    this.#hasOutput ||= isLast;
    return isLast || !this.#hasOutput;
  }

  /** The rows that the next round's batch will have over the quota, which may be all of them. */
  excessIn(parts: readonly Slice[]): Round["excess"] {
    const { count } = this.quota;
    const continuing = this.#groupRows > 0 ? this.#rowsUpTo(parts, this.#group.address, 0, true) : 0;
    const end = Math.min(continuing, count);
    const start = Math.min(end, Math.max(count - this.#groupRows, 0));
    const roundRows = total(parts, (part) => part.end - part.start);
    if (continuing === roundRows) this.#groupRows += continuing;
    else this.#rememberLastGroup(parts, roundRows);
    return start < end ? { start, end } : undefined;
  }

  #rowsUpTo(parts: readonly Slice[], bound: number, row: number, inclusive: boolean): number {
    const { kernels } = this.#context.scope.machine;
    return total(
      parts,
      ({ batch, start, end }) =>
        kernels.searchRows(this.keyList, batch, start, end, bound, row, inclusive) - start,
    );
  }

  #rememberLastGroup(parts: readonly Slice[], roundRows: number): void {
    const { machine } = this.#context.scope;
    const { batch, end } = parts.reduce((a, b) =>
      machine.kernels.compareRows(this.keyList, a.batch, a.end - 1, b.batch, b.end - 1) < 0 ? b : a,
    );
    this.#groupRows = roundRows - this.#rowsUpTo(parts, batch, end - 1, false);
    const builder = new BatchBuilder(machine, this.#group, this.#sizes.runStorages.length);
    for (const { column, storage } of this.quota.groupKeys) {
      gatherColumn(machine, builder, column, { column, storage, batch, start: end - 1 }, 0, 1);
    }
  }
}

const SAMPLES = 32;

/** Its multiples spread evenly between 0 and 1, and never fall in step with runs of one length. */
const GOLDEN_FRACTION = (Math.sqrt(5) - 1) / 2;

/** How many rows of these runs are within their group's quota, going by the groups of a few of them. */
export function estimateHeads(
  machine: Machine,
  { quota, keyList }: Pick<QuotaKeeper, "quota" | "keyList">,
  runs: readonly MemoryRun[],
  scratch: Arena,
): number {
  const rows = total(runs, (run) => run.rows);
  if (quota.groupKeys.length === 0) return Math.min(rows, quota.count);
  const slices = runs.flatMap(({ batches, skip }) =>
    batches.map(({ block, rows: end }, index) => ({ batch: block.address, start: index ? 0 : skip, end })),
  );

  const samples = scratch.take(SAMPLES * SAMPLE_SIZE);
  for (let sample = 0, slice = 0, passed = 0; sample < SAMPLES; sample++) {
    const place = Math.floor(((sample + ((sample * GOLDEN_FRACTION) % 1)) * rows) / SAMPLES);
    for (; place >= passed + slices[slice].end - slices[slice].start; slice++)
      passed += slices[slice].end - slices[slice].start;
    machine.setU32(samples + sample * SAMPLE_SIZE + SAMPLE_BATCH, slices[slice].batch);
    machine.setU32(samples + sample * SAMPLE_SIZE + SAMPLE_ROW, slices[slice].start + place - passed);
    machine.setU32(samples + sample * SAMPLE_SIZE + SAMPLE_COUNT, 0);
  }
  for (const { batch, start, end } of slices)
    machine.kernels.countEqualRows(samples, SAMPLES, keyList, batch, start, end);
  let kept = 0;
  for (let sample = 0; sample < SAMPLES; sample++)
    kept += Math.min(quota.count / machine.getU32(samples + sample * SAMPLE_SIZE + SAMPLE_COUNT), 1);
  return (rows * kept) / SAMPLES;
}
