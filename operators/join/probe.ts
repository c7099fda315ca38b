import { maxBatchRows } from "../../columns/batch-size.ts";
import type { Reservation } from "../../memory/reservation.ts";
import type { Part, RunningPipeline, TaskHandle } from "../../runtime/pipeline.ts";
import type { JoinMemory } from "./memory.ts";
import type { Pairing, Routing } from "./pairing.ts";
import type { ProbeRequest, ProbeSpec } from "./probe-step.ts";
import { probeStep } from "./probe-step.ts";
import type { JoinShape, Side } from "./shape.ts";
import { otherSide } from "./shape.ts";
import type { SpilledRows } from "./spilled-rows.ts";

/** An evicted table is loaded again once this many times its rows have been spilled for want of it. */
const ROWS_WORTH_A_RELOAD = 2;

/** What the probe needs of its join. */
export interface ProbeSetting {
  readonly memory: JoinMemory;
  readonly shape: JoinShape;
  /** Output that an eviction has spilled. */
  readonly backlog: SpilledRows;
  shrink(): Promise<void>;
  /** Loads the pairing's build side again if it fits, without waiting for memory. */
  reload(): Promise<void>;
}

/** The calling half of the step that takes one side of a pairing past a table of the other. */
export class ProbeStep implements Part {
  readonly code = probeStep;
  readonly reservation: Reservation;
  readonly workBytes: number;
  readonly isUnrepeatable = true;
  pipeline: RunningPipeline | undefined;
  table: ProbeSpec["table"];
  /** Unset where the table is in the minimum, and so stays. */
  maySpill = true;
  readonly #setting: ProbeSetting;
  readonly #pairing: Pairing;
  readonly #side: Side;
  /** For each task that has borrowed a workspace. */
  readonly #giveBack = new Map<number, () => void>();
  #rowsAtLastLoad = 0;
  #withdrawals = 0;

  constructor(setting: ProbeSetting, pairing: Pairing, side: Side) {
    this.reservation = setting.memory.reservation;
    this.workBytes = setting.memory.sizes.probeBytes;
    this.#setting = setting;
    this.#pairing = pairing;
    this.#side = side;
  }

  spec(): ProbeSpec {
    const { memory, shape, backlog } = this.#setting;
    const [side, { batchBytes, probeScratchBytes }] = [this.#side, memory.sizes];
    return {
      shape,
      side,
      table: this.table,
      nullRow: memory.nullRow,
      carries: this.#pairing.carry[side] !== undefined,
      partitioner: this.#routing?.partitioner,
      longestValues: this.maySpill || this.#routing ? [...memory.longestValues[side]] : undefined,
      scratchBytes: probeScratchBytes,
      batchBytes,
      outputRows: maxBatchRows(backlog.store.storages, batchBytes),
    };
  }

  async answer(request: ProbeRequest, task: TaskHandle): Promise<unknown> {
    const { memory, backlog, shrink } = this.#setting;
    const [pairing, side] = [this.#pairing, this.#side];
    if ("longestValues" in request) {
      const lengths = request.longestValues;
      return memory.tryWiden(side, lengths) || task.alone(() => memory.widen(side, lengths, shrink));
    }
    if ("borrowsWorkspace" in request) {
      if (!request.borrowsWorkspace) return this.#giveBack.get(task.number)?.();
      return new Promise((lend) => {
        void memory.withWorkspace(
          (workspace) =>
            new Promise<void>((giveBack) => {
              this.#giveBack.set(task.number, giveBack);
              lend(workspace);
            }),
        );
      });
    }
    if ("lease" in request) {
      const { lease, isNeeded } = request;
      const block = isNeeded
        ? await this.reservation.reserveGrowth(lease, "its condition")
        : this.reservation.tryReserve(lease);
      return block && task.hold(block);
    }
    const later = pairing[side].spilled;
    if (request.to === "partitions")
      await later.store.write(request.selection, request.ends, this.#routing?.partitions ?? []);
    else await { backlog, later, carry: pairing.carry[side] }[request.to]?.write(request.selection);
    if (request.to === "later" || request.to === "partitions") await this.#reloadIfDue();
    return this.table;
  }

  /** Resolves once no task uses the table, or the Bloom filter. */
  async withdrawTable(): Promise<void> {
    this.table = undefined;
    const routing = this.#routing;
    if (routing) routing.partitioner = { ...routing.partitioner, filter: undefined };
    this.#withdrawals++;
    await this.pipeline?.notify(this, undefined);
    this.#withdrawals--;
    this.#rowsAtLastLoad = this.#pairing[this.#side].rows;
  }

  get #routing(): Routing | undefined {
    return this.#pairing.live[this.#side] && this.#pairing.routing;
  }

  /** Stored rows can wait for a new pairing, but an input that is being pushed cannot. */
  async #reloadIfDue(): Promise<void> {
    const [pairing, side] = [this.#pairing, this.#side];
    const { rows } = pairing[side];
    const isDue = rows - this.#rowsAtLastLoad >= ROWS_WORTH_A_RELOAD * pairing[otherSide(side)].rows;
    if (this.table || this.#withdrawals > 0 || !pairing.live[side] || !isDue) return;
    this.#rowsAtLastLoad = rows;
    await this.#setting.reload();
  }
}
