// A step that meets rows with their groups, which come from another pipeline in the same order. Its tasks take turns,
// in the order of their morsels, and each goes on from the place that the last has reached.

import { type Batch, bytesOf } from "../../columns/batch.ts";
import { type RangeColumn, selectRange } from "../../columns/selection.ts";
import { type Schema, type Storage, storagesOf } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Block, Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import { Arena, blockSize, pieceSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { type Part, type RunningPipeline, type TaskHandle, through } from "../../runtime/pipeline.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../runtime/task.ts";
import { BatchOutput } from "../batches.ts";
import {
  type Input,
  type Operator,
  type OperatorContext,
  type Sizing,
  takeFromMinimum,
} from "../operator.ts";

const PLACE = ["batch", "rows", "row", "output", "outputRows", "group", "begin"] as const;
const PLACE_BYTES = PLACE.length * Float64Array.BYTES_PER_ELEMENT;

/** The `batch` of groups at hand and the next `row` of that. The rest is a fold's. All are 0 at first. */
type Place = Record<(typeof PLACE)[number], number>;

/** Room for one group's results, where those are larger than a batch. */
interface Oversize {
  readonly row: number;
  readonly bytes: number;
  readonly purpose: string;
}

type Request = "turn" | "groups" | Oversize | { readonly doneBefore: number };

export interface GroupBatch {
  readonly rows: number;
  readonly columns: readonly RangeColumn[];
}

export interface Turn<Spec> {
  readonly context: PartContext;
  readonly spec: Spec;
  readonly place: Place;
  /** It passes from task to task with the turn. */
  readonly kept: Extent;
  /** Those from the place on, of which there is at least one. */
  nextGroups(): Work<GroupBatch>;
  /** Sets the place's `output`. The groups may move for that. */
  reserve(oversize: Oversize): Work;
  release(): Work;
}

export interface StepSpec<Spec> {
  readonly spec: Spec;
  readonly storages: readonly Storage[];
  readonly shared: Extent;
}

export function stepBesideGroups<Spec>(
  name: string,
  open: (turn: Turn<Spec>, next: Consumer) => (batch: number, rows: number) => Work,
): PartCode<StepSpec<Spec>> {
  return {
    name,
    open(context, { spec, storages, shared }, next) {
      const arena = new Arena(shared);
      const stored = new Float64Array(context.machine.view.buffer, arena.take(PLACE_BYTES), PLACE.length);
      const place: Place = { batch: 0, rows: 0, row: 0, output: 0, outputRows: 0, group: 0, begin: 0 };
      function* call(request: Request): Work {
        Object.assign(place, yield* context.wait<Partial<Place>>(request));
      }
      function* nextGroups(): Work<GroupBatch> {
        if (place.row === place.rows) yield* call("groups");
        return groupsAt(storages, place);
      }
      const calls = { nextGroups, reserve: call, release: () => call({ doneBefore: place.row }) };
      const push = open({ context, spec, place, kept: arena.rest, ...calls }, next);
      let morsel = -1;
      return {
        *push(batch, rows) {
          if (morsel !== context.morsel) yield* call("turn");
          morsel = context.morsel;
          for (const [index, field] of PLACE.entries()) place[field] = stored[index];
          yield* push(batch, rows);
          stored.set(PLACE.map((field) => place[field]));
        },
      };
    },
  };
}

function groupsAt(
  storages: readonly Storage[],
  { batch, rows, row: start }: Pick<Place, "batch" | "rows" | "row">,
): GroupBatch {
  return {
    rows: rows - start,
    columns: storages.map((storage, column) => ({ column, storage, batch, start })),
  };
}

/** The step's calling half, which holds a batch of the groups. */
class GroupSupply<Spec> implements Part {
  readonly code: PartCode;
  readonly reservation: Reservation;
  readonly workBytes = 0;
  readonly makesGroups = true;
  readonly isUnrepeatable = true;
  /** Set while a huge result may lie ahead. Tasks that waited for their turn would split the pool. */
  isPeeking = true;
  pipeline: RunningPipeline | undefined;
  /** The batch after the one at hand, once that has been asked for. */
  next: Promise<IteratorResult<Batch>> | undefined;
  #batch: Batch | undefined;
  #oversize: Block | undefined;
  readonly #machine: Machine;
  readonly #plan: StepPlan<Spec>;
  readonly #spec: StepSpec<Spec>;
  readonly #batches: AsyncIterator<Batch>;

  constructor(
    { reservation, scope }: OperatorContext,
    plan: StepPlan<Spec>,
    spec: StepSpec<Spec>,
    groups: Input,
  ) {
    this.code = plan.code;
    this.reservation = reservation;
    this.#machine = scope.machine;
    this.#plan = plan;
    this.#spec = spec;
    this.#batches = groups[Symbol.asyncIterator]();
    // A tee waits for all of its branches.
    this.next = this.#batches.next();
  }

  spec(): StepSpec<Spec> {
    return this.#spec;
  }

  async answer(request: Request, task: TaskHandle): Promise<Partial<Place> | undefined> {
    if (request === "turn") return void (await task.blockUntil(() => task.isFirst));
    if (request === "groups") {
      await task.blockOn(this.#advance());
      return this.#lookAheadFrom(0);
    }
    if ("doneBefore" in request) {
      this.#oversize?.release();
      return this.#lookAheadFrom(request.doneBefore);
    }
    const { reservation } = this;
    await task.blockOn(this.#clearTheWay());
    this.#oversize =
      reservation.tryReserve(request.bytes) ??
      (await task.alone(() => reservation.reserve(request.bytes, request.purpose)));
    // After the last group's rows, no task is left waiting.
    if (request.row + 1 === this.#batch?.rows && (await this.next)?.done) this.isPeeking = false;
    return { batch: this.#batch?.block.address ?? 0, output: this.#oversize.address };
  }

  /** Only the one group of no rows can be left, and that is given further up. */
  async finish(): Promise<void> {
    do await this.#advance();
    while (this.#batch);
  }

  async #advance(): Promise<void> {
    const { next } = this;
    this.#batch?.block.release();
    this.next = undefined;
    this.#batch = (await (next ?? this.#batches.next())).value;
  }

  #lookAheadFrom(row: number): Pick<Place, "batch" | "rows" | "row"> {
    if (this.#batch === undefined) throw new SpillwayError("INTERNAL", "An aggregate has rows of no group.");
    const place = { batch: this.#batch.block.address, rows: this.#batch.rows, row };
    const { hugeBytes } = this.reservation.admission.pool;
    const groups = groupsAt(this.#spec.storages, place);
    this.isPeeking = this.#plan.hasResultOver?.(this.#machine, groups, hugeBytes) === true;
    if (this.isPeeking) void this.pipeline?.shrink();
    return place;
  }

  /** The groups cannot be shrunk away, nor can their pipeline while it waits to end, and a large block needs one gap. */
  async #clearTheWay(): Promise<void> {
    const batch = this.#batch;
    if (batch === undefined || this.next) return;
    const bytes = bytesOf(this.#machine, batch.block.address);
    const block = this.reservation.tryTake(bytes);
    if (block === undefined) return;
    this.#machine.kernels.copyBytes(block.address, batch.block.address, bytes);
    batch.block.release();
    this.#batch = { block, rows: batch.rows };
    this.next = this.#batches.next();
    await this.next;
  }
}

interface StepPlan<Spec> extends Pick<Operator, "name" | "detail"> {
  /** What it adds to the groups' own columns. */
  readonly results: Schema;
  readonly code: PartCode<StepSpec<Spec>>;
  readonly spec: Spec;
  /** What it keeps besides a batch of output, which comes last. */
  readonly stateBytes: number;
  hasResultOver?(machine: Machine, groups: GroupBatch, bytes: number): boolean;
}

export function besideGroups<Spec>(groups: Operator, values: Operator, plan: StepPlan<Spec>): Operator {
  const { name, detail, spec, stateBytes } = plan;
  const sharedBytes = ({ batchBytes }: Sizing): number => pieceSize(PLACE_BYTES) + stateBytes + batchBytes;
  return {
    name,
    detail,
    schema: [...groups.schema, ...plan.results],
    inputs: [groups, values],
    takesInputsInTurn: false,
    minimumBytes: (sizing) => blockSize(sharedBytes(sizing)) + blockSize(sizing.batchBytes),
    consumers: [undefined, { kind: "step", workBytes: () => 0 }],
    async produce(context, [pulled, pushed], target) {
      const size = sharedBytes(context.sizing);
      const shared = { address: takeFromMinimum(context, size).address, size };
      context.scope.machine.kernels.fillBytes(shared.address, 0, PLACE_BYTES);
      const storages = storagesOf(groups.schema);
      const supply = new GroupSupply(context, plan, { spec, storages, shared }, pulled);
      await Promise.all([supply.next, pushed.pushTo(through(supply, target))]);
      await supply.finish();
    },
  };
}

export const zipStep = stepBesideGroups<readonly Storage[]>("zip", (turn, next) => {
  const output = new BatchOutput(turn.context, turn.kept, next);
  return function* (batch, end) {
    for (let start = 0; start < end; ) {
      const groups = yield* turn.nextGroups();
      const rows = Math.min(groups.rows, end - start);
      const { columns } = selectRange({ batch, start, end }, turn.spec);
      yield* output.pushAll({ rows, columns: [...groups.columns, ...columns] });
      turn.place.row += rows;
      start += rows;
    }
  };
});

/** Adds the columns of `results`, which has a row for each group. */
export function zipOperator(groups: Operator, results: Operator): Operator {
  const { schema } = results;
  const step = { code: zipStep, spec: storagesOf(schema), stateBytes: 0 };
  return besideGroups(groups, results, { name: "Zip", detail: "", results: schema, ...step });
}
