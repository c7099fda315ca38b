// A tee is a sink that feeds several others in one task, each with its own copy of some columns.

import { canonicalizeKeys, canonicalizingBytes, type FloatKey, floatKeysOf } from "../../columns/keys.ts";
import { placeBatch, sliceTableBytes } from "../../columns/selection.ts";
import { type Storage, storageOf } from "../../columns/types.ts";
import { Arena, blockSize, pieceSize, total } from "../../memory/sizes.ts";
import { counted, into, type Sink, type Target } from "../../runtime/pipeline.ts";
import type { PartCode, SinkTask } from "../../runtime/task.ts";
import { Conditions, unlessAborted } from "../../runtime/waiting.ts";
import { BatchOutput } from "../batches.ts";
import type { Operator, OperatorContext, Sizing } from "../operator.ts";

interface Copy {
  readonly columns: readonly { readonly column: number; readonly storage: Storage }[];
  readonly floatKeys: readonly FloatKey[];
}

interface TeeSpec {
  readonly copies: readonly Copy[];
  readonly batchBytes: number;
}

export const teeSink: PartCode<TeeSpec, SinkTask> = {
  name: "tee",
  open(context, { copies, batchBytes }) {
    const { machine, branches } = context;
    const work = new Arena(context.work);
    const room = { address: work.take(batchBytes), size: batchBytes };
    const outputs = branches.map(
      (branch, index) =>
        new BatchOutput(context, room, {
          push(batch, rows) {
            // So that a sort finds the same groups as a hash table does.
            const scratch = new Arena(work.rest);
            const copy = placeBatch(machine, batch, rows, scratch);
            canonicalizeKeys(machine, copies[index].floatKeys, copy, scratch);
            return branch.push(batch, rows);
          },
        }),
    );
    return {
      *push(batch, rows) {
        for (const [index, { columns }] of copies.entries())
          yield* outputs[index].pushAll({ rows, columns: columns.map((of) => ({ batch, start: 0, ...of })) });
      },
      ...(branches.some(({ wantsMore }) => wantsMore) && {
        wantsMore: () => branches.every((branch) => branch.wantsMore?.() ?? true),
      }),
      *endMorsel(isFollowed) {
        for (const branch of branches) yield* branch.endMorsel(isFollowed);
      },
      *end() {
        for (const branch of branches) yield* branch.end();
      },
    };
  },
};

/** Lets several sorts and aggregates read one input in one pipeline. It starts once they all have. */
export class Tee {
  readonly #input: Operator;
  readonly #keyColumns: readonly number[];
  readonly #branches: { readonly copy: Copy; readonly operator: Operator }[] = [];
  readonly #targets = new Map<Copy, Target>();
  readonly #starts = new Conditions();
  #pushInput: (() => Promise<void>) | undefined;
  #pushing: Promise<void> | undefined;

  constructor(input: Operator, keyColumns: readonly number[]) {
    this.#input = input;
    this.#keyColumns = keyColumns;
  }

  /** @param readerOf makes an operator that is a sink for the keys and these columns */
  branch(others: readonly number[], readerOf: (rows: Operator) => Operator): Operator {
    const columns = [...this.#keyColumns, ...others];
    const schema = columns.map((column) => this.#input.schema[column]);
    const copy = {
      columns: columns.map((column, place) => ({ column, storage: storageOf(schema[place]) })),
      floatKeys: floatKeysOf(schema, [...this.#keyColumns.keys()]),
    };
    // A plan is a tree, so the input hangs from the first branch alone.
    const isFirst = this.#branches.length === 0;
    const names = schema.map(({ name }) => name).join(", ");
    const workBytes = (sizing: Sizing): number =>
      this.#workBytes(sizing) +
      total(this.#branches, ({ operator }) => blockSize(operator.consumers?.[0]?.workBytes(sizing) ?? 0));
    const operator = readerOf({
      name: "Tee",
      detail: isFirst ? names : `${names} of the same rows`,
      schema,
      inputs: isFirst ? [this.#input] : [],
      minimumBytes: () => 0,
      consumers: [{ kind: "sink", workBytes }],
      produce: async (context, [rows], target) => {
        if (isFirst) this.#pushInput = () => rows.pushTo(this.#targetIn(context));
        this.#targets.set(copy, target);
        this.#starts.review();
        const haveStarted = this.#starts.until(() => this.#targets.size === this.#branches.length);
        await unlessAborted(context.scope.signal, Promise.resolve(haveStarted));
        this.#pushing ??= this.#pushInput?.();
        await this.#pushing;
      },
    });
    this.#branches.push({ copy, operator });
    return operator;
  }

  #workBytes({ batchBytes }: Sizing): number {
    const forKeys = sliceTableBytes(1) + canonicalizingBytes(this.#branches[0].copy.floatKeys);
    return blockSize(pieceSize(batchBytes) + pieceSize(forKeys));
  }

  #targetIn({ reservation, sizing }: OperatorContext): Target {
    const targets = [...this.#targets.values()];
    const branches = targets.map(({ sink }) => sink);
    const sink: Sink = {
      code: teeSink,
      reservation,
      workBytes: this.#workBytes(sizing),
      branches,
      fillsMorsels: branches.some(({ fillsMorsels }) => fillsMorsels),
      spec: (): TeeSpec => ({ copies: [...this.#targets.keys()], batchBytes: sizing.batchBytes }),
      async endPipeline(lastMorsel) {
        for (const branch of branches) await branch.endPipeline?.(lastMorsel);
      },
    };
    const counters = targets.flatMap((target) => target.counters);
    return counters.reduce((target, { counter }) => counted(counter, target), into(sink));
  }
}
