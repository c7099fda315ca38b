import { maxBatchRows } from "../../columns/batch-size.ts";
import type { Reservation } from "../../memory/reservation.ts";
import type { Part, RunningPipeline, TaskHandle } from "../../runtime/pipeline.ts";
import type { JoinMemory } from "./memory.ts";
import type { Pairing } from "./pairing.ts";
import { isUnread } from "./pairing.ts";
import type { Partitioning } from "./partitioning.ts";
import type { ProbeRequest, ProbeSpec } from "./probe-step.ts";
import { probeStep } from "./probe-step.ts";
import type { RowSet } from "./row-set.ts";
import type { Side } from "./shape.ts";
import { otherSide } from "./shape.ts";

/** An evicted table is loaded again once this many times its rows have been spilled for want of it. */
const ROWS_WORTH_A_RELOAD = 2;

interface ProbeSetting {
  readonly memory: JoinMemory;
  readonly pairing: Pairing;
  readonly side: Side;
  /** Set if the table has only the last of these partitions. */
  readonly routing: Partitioning | undefined;
  readonly backlog: RowSet;
  table(): ProbeSpec["table"];
  /** Loads the table again if it has been evicted and fits, without waiting for memory. */
  reload(): Promise<void>;
}

/** The calling half of the step that takes one side of a pairing past a table of the other. */
export class ProbeStep implements Part {
  readonly code = probeStep;
  readonly reservation: Reservation;
  readonly workBytes: number;
  readonly isUnrepeatable = true;
  pipeline: RunningPipeline | undefined;
  readonly #setting: ProbeSetting;
  /** The number of spilled probe rows at which to try a reload. */
  #reloadsAt: number;

  constructor(setting: ProbeSetting) {
    this.reservation = setting.memory.reservation;
    this.workBytes = setting.memory.sizes.probeBytes;
    this.#setting = setting;
    this.#reloadsAt = this.#nextReload;
  }

  spec(): ProbeSpec {
    const { memory, pairing, side, routing, backlog, table } = this.#setting;
    const { batchBytes, probeScratchBytes } = memory.sizes;
    return {
      shape: memory.shape,
      side,
      table: table(),
      nullRow: memory.nullRow,
      carries: pairing.carry[side] !== undefined,
      partitioner: routing?.partitioner,
      scratchBytes: probeScratchBytes,
      batchBytes,
      outputRows: maxBatchRows(backlog.store.storages, batchBytes),
    };
  }

  async answer(request: ProbeRequest, task: TaskHandle): Promise<unknown> {
    const { memory, pairing, side, routing, backlog, table, reload } = this.#setting;
    if (request === "workspace") {
      const workspace = await memory.workspaces.borrow();
      void task.nextCall().then(() => memory.workspaces.giveBack(workspace));
      return workspace.extent;
    }
    if ("lease" in request)
      return task.hold(await this.reservation.reserveGrowth(request.lease, "its condition"));
    if (request.to === "partitions") await routing?.write(request);
    else
      await { backlog, later: pairing[side], carry: pairing.carry[side] }[request.to]?.write(
        request.selection,
      );
    // Stored rows can wait for a new pairing, but an input that is being pushed cannot.
    if (isUnread(pairing, side) && pairing[side].rows >= this.#reloadsAt) {
      this.#reloadsAt = Infinity;
      await reload();
      this.#reloadsAt = this.#nextReload;
    }
    return table();
  }

  get #nextReload(): number {
    const { pairing, side } = this.#setting;
    return pairing[side].rows + ROWS_WORTH_A_RELOAD * pairing[otherSide(side)].rows;
  }
}
