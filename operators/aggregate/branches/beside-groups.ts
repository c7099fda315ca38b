// A step that meets rows with their groups, which come from another pipeline in the same order. Its tasks take turns,
// in the order of their morsels, and each goes on from the place that the last has reached.

import type { Batch } from "../../../columns/batch.ts";
import { bytesOf } from "../../../columns/batch.ts";
import type { RangeColumn } from "../../../columns/selection.ts";
import type { Storage } from "../../../columns/storage.ts";
import { storagesOf } from "../../../columns/storage.ts";
import type { Schema } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { Arena, pieceSize } from "../../../memory/arena.ts";
import type { Block } from "../../../memory/block.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { blockSize } from "../../../memory/sizes.ts";
import type { Part, TaskHandle } from "../../../runtime/pipeline.ts";
import { through } from "../../../runtime/pipeline.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../../runtime/task.ts";
import { takeFromMinimum } from "../../minimum.ts";
import type { Input, Operator, OperatorContext, Sizing } from "../../operator.ts";

const PLACE = ["batch", "rows", "row", "output", "outputRows", "group", "begin"] as const;
const PLACE_BYTES = PLACE.length * Float64Array.BYTES_PER_ELEMENT;

/** The `batch` of groups at hand and the next `row` of that. The rest is a fold's. All are 0 at first. */
export type Place = Record<(typeof PLACE)[number], number>;

/** Room for one group's results, where those are larger than a batch. */
interface Oversize {
  readonly bytes: number;
  readonly purpose: string;
}

type Request = "turn" | "groups" | "release" | Oversize;

export interface Groups {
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
  nextGroups(): Work<Groups>;
  /** Sets the place's `output`. The groups may move for that. */
  reserve(oversize: Oversize): Work;
  release(): Work;
}

interface StepSpec<Spec> {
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
      function* nextGroups(): Work<Groups> {
        if (place.row === place.rows) yield* call("groups");
        const { batch, rows, row: start } = place;
        const columns = storages.map((storage, column) => ({ column, storage, batch, start }));
        return { rows: rows - start, columns };
      }
      const calls = { nextGroups, reserve: call, release: () => call("release") };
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

/** The step's calling half, which holds a batch of the groups. */
class GroupSupply {
  turns = 0;
  #batch: Batch | undefined;
  #oversize: Block | undefined;
  readonly #context: OperatorContext;
  readonly #batches: AsyncIterator<Batch>;
  #first: Promise<IteratorResult<Batch>> | undefined;
  readonly begun: Promise<unknown>;

  constructor(context: OperatorContext, groups: Input) {
    this.#context = context;
    this.#batches = groups[Symbol.asyncIterator]();
    // A tee waits for all of its branches.
    this.begun = this.#first = this.#batches.next();
  }

  async advance(): Promise<void> {
    const first = this.#first;
    this.#batch?.block.release();
    this.#first = undefined;
    this.#batch = (await (first ?? this.#batches.next())).value;
  }

  /** Only the one group of no rows can be left, and that is given further up. */
  async finish(): Promise<void> {
    do await this.advance();
    while (this.#batch);
  }

  async answer(request: Request, task: TaskHandle): Promise<Partial<Place> | undefined> {
    if (request === "turn") this.turns++;
    if (request === "turn") return void (await task.blockUntil(() => task.isFirst));
    if (request === "release") return void this.#oversize?.release();
    if (request === "groups") await task.blockOn(this.advance());
    if (this.#batch === undefined) throw new SpillwayError("INTERNAL", "An aggregate has rows of no group.");
    if (request === "groups") return { batch: this.#batch.block.address, rows: this.#batch.rows, row: 0 };
    const { reservation } = this.#context;
    this.#batch = this.#inMinimum(this.#batch);
    this.#oversize =
      reservation.tryReserve(request.bytes) ??
      (await task.alone(() => reservation.reserve(request.bytes, request.purpose)));
    return { batch: this.#batch.block.address, output: this.#oversize.address };
  }

  /** A batch that is held cannot be shrunk away, and could lie just where a very large block has to go. */
  #inMinimum(batch: Batch): Batch {
    const { reservation, scope } = this.#context;
    const bytes = bytesOf(scope.machine, batch.block.address);
    const block = batch.block.fromMinimum ? undefined : reservation.tryTake(bytes);
    if (block === undefined) return batch;
    scope.machine.kernels.copyBytes(block.address, batch.block.address, bytes);
    batch.block.release();
    return { block, rows: batch.rows };
  }
}

interface StepPlan<Spec> extends Pick<Operator, "name" | "detail"> {
  /** What it adds to the groups' own columns. */
  readonly results: Schema;
  readonly code: PartCode<StepSpec<Spec>>;
  readonly spec: Spec;
  /** What it keeps besides a batch of output, which comes last. */
  readonly stateBytes: number;
}

export function besideGroups<Spec>(groups: Operator, values: Operator, plan: StepPlan<Spec>): Operator {
  const { name, detail, code, spec, stateBytes } = plan;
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
      const supply = new GroupSupply(context, pulled);
      const step: Part = {
        code,
        reservation: context.reservation,
        workBytes: 0,
        isUnrepeatable: true,
        makesGroups: true,
        // The first group may need most of the pool, which a further task's memory would split.
        get isPeeking() {
          return supply.turns < 2;
        },
        spec: (): StepSpec<Spec> => ({ spec, storages: storagesOf(groups.schema), shared }),
        answer: (request: Request, task) => supply.answer(request, task),
      };
      await Promise.all([supply.begun, pushed.pushTo(through(step, target))]);
      await supply.finish();
    },
  };
}
