import type { Batch } from "../../columns/batch.ts";
import { formatBytes } from "../../errors/messages.ts";
import { total } from "../../memory/sizes.ts";
import { type Exclusively, exclusiveSteps } from "../exclusive-steps.ts";
import type { Input } from "./input.ts";
import { Replaying } from "./probe/replaying.ts";
import { startTask } from "./start-task.ts";
import type { Join, Phase } from "./task.ts";

/** The life of a join: one phase after another, until no task is left. */
export class JoinProcess {
  readonly #join: Join;
  readonly #inputs: readonly Input[];
  readonly #exclusively: Exclusively;
  #phase: Phase | undefined;

  constructor(join: Join, inputs: readonly Input[]) {
    this.#join = join;
    this.#inputs = inputs;
    this.#exclusively = exclusiveSteps(join.shop.scope);
  }

  async *run(): AsyncGenerator<Batch> {
    const { shop } = this.#join;
    shop.reservation.onShrink = () => this.#exclusively(() => this.#shrink());
    try {
      for (;;) {
        const outcome = await this.#exclusively(() => this.#step());
        if (outcome === "done") return;
        if (outcome === "wait") {
          for (const { failure } of this.#inputs) if (failure) throw failure.error;
          await shop.change();
        } else if (outcome) yield outcome;
      }
    } finally {
      // A limit may have stopped it early, and the operators after that want the memory.
      await Promise.allSettled(this.#inputs.map((input) => input.close()));
      if (!shop.scope.signal.aborted) await this.#exclusively(() => this.#end());
    }
  }

  async #step(): Promise<Batch | "wait" | "done" | undefined> {
    const join = this.#join;
    await this.#fitWidestRows();
    if (this.#phase === undefined && join.backlog.rows > 0) this.#phase = new Replaying(join);
    while (this.#phase === undefined) {
      for (const input of this.#inputs) if (input.hasEnded) input.sieve?.releaseFilter();
      const task = join.tasks.pop();
      if (task === undefined) return "done";
      this.#phase = await startTask(join, task);
    }
    const outcome = await this.#phase.advance();
    if (outcome === "wait" || (outcome !== "done" && "block" in outcome)) return outcome;
    this.#phase = outcome === "done" ? undefined : outcome;
    join.shop.releaseSpares();
    return undefined;
  }

  /** Makes sure now that any row can be spilled, since `shrink` cannot ask for memory. */
  async #fitWidestRows(): Promise<void> {
    const { shop, shape } = this.#join;
    const decoded = total(shape.output, ({ decode }) => decode?.longestEntry ?? 0);
    const widest = decoded + total(this.#inputs, (input) => input.measure());
    if (widest <= shop.widestStrings) return;
    shop.widestStrings = widest;
    const bytes = shop.sizes.workspaceBytes(widest);
    if (bytes <= shop.workspaces.permanentBytes) return;
    await shop.settle();
    const trial = shop.reservation.tryReserve(bytes);
    if (trial) trial.release();
    else await this.#shrink();
    await shop.enlargeWorkspace(bytes, `a row of ${formatBytes(widest)}`);
  }

  async #shrink(): Promise<void> {
    const { shop } = this.#join;
    await shop.settle();
    shop.releaseSpares();
    for (const { sieve } of this.#inputs) sieve?.releaseFilter();
    if (shop.reservation.growthBytes > 0 && !(await this.#phase?.shrink())) this.#phase = undefined;
    shop.releaseSpares();
    shop.noteChange();
  }

  async #end(): Promise<void> {
    const { shop } = this.#join;
    shop.reservation.wantsShare = false;
    shop.reservation.onShrink = undefined;
    await shop.settle();
    for (const { sieve } of this.#inputs) sieve?.releaseFilter();
    this.#phase?.release();
    this.#phase = undefined;
    shop.scratch.release();
    shop.workspaces.release();
    await shop.scope.endPart();
  }
}
