import { SpillwayError } from "../../errors/spillway-error.ts";
import { source as workerSource } from "../../generated/worker.ts";
import { workersThatFit } from "../../memory/address-space.ts";
import { Pool } from "../../memory/pool.ts";
import { acquireMemory, poolExtent, retireMemory } from "../../memory/shared-memory.ts";
import { kernelModule } from "../../runtime/kernel-module.ts";
import { Machine } from "../../runtime/machine.ts";
import { Scheduler } from "../../runtime/scheduler.ts";
import { SpillSpace } from "../../spill/spill-space.ts";
import type { EngineSettings } from "../options/engine-options.ts";

/** What the queries of one engine share. */
export class EngineCore {
  readonly settings: EngineSettings;
  readonly pool: Pool;
  readonly spillSpace: SpillSpace;
  readonly executions = new Set<{ stop(reason: unknown): Promise<void> }>();
  #scheduler: Scheduler | undefined;
  #closed: Promise<void> | undefined;

  constructor(settings: EngineSettings) {
    this.settings = settings;
    this.pool = new Pool(poolExtent(settings.memoryLimit));
    this.spillSpace = new SpillSpace(settings.spill);
  }

  /** Made for the first query, since the memory cannot be freed on demand. */
  get scheduler(): Scheduler {
    if (this.#closed) throw closedError();
    const { memoryLimit, threads } = this.settings;
    this.#scheduler ??= new Scheduler(
      new Machine(kernelModule(), acquireMemory(memoryLimit)),
      Math.min(threads, workersThatFit()),
      workerSource,
    );
    return this.#scheduler;
  }

  close(): Promise<void> {
    this.#closed ??= Promise.resolve().then(() => this.#shutDown());
    return this.#closed;
  }

  async #shutDown(): Promise<void> {
    await Promise.all([...this.executions].map((execution) => execution.stop(closedError())));
    if (this.#scheduler === undefined) return;
    await this.#scheduler.close();
    retireMemory(this.#scheduler.machine.memory);
    this.#scheduler = undefined;
  }
}

function closedError(): SpillwayError {
  return new SpillwayError("CLOSED", "The engine was closed. Make a new Engine to run more queries.");
}
