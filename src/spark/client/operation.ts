// One execution of a plan, under an id that we choose. It outlives a call: Spark ends each after two minutes, and a
// network may cut one. It then reattaches behind the last response that it took, and sends the plan again only if the
// same session has never seen that id.

import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { KiB, total } from "../../../memory/sizes.ts";
import type { OperatorStats, Progress } from "../../execution/stats.ts";
import type { Channel } from "./channel.ts";
import { RpcError } from "./errors.ts";
import type { ExecutePlanResponse, Identity, SparkPlan } from "./protocol.ts";

const REATTACH_DELAYS_MS = [0, 250, 1000, 2000, 4000, 8000];
const INTERRUPT_DELAYS_MS = [100, 400, 1000];
const BY_OPERATION_ID = 3;
const REQUEST_OPTIONS = [
  { reattachOptions: { reattachable: true } },
  // gRPC reads sixteen messages ahead, whatever their size.
  { resultChunkingOptions: { allowArrowBatchChunking: true, preferredArrowChunkSize: 128 * KiB } },
];

/** For calls that only tidy up, which the server would do by itself in time. */
export function briefly(): AbortSignal {
  return AbortSignal.timeout(5000);
}

export class SparkOperation {
  /** False while it is certain that the server has not begun it. */
  mayHaveRun = false;
  /** The latest that the server has told. */
  progress: ExecutePlanResponse["executionProgress"];
  metrics: ExecutePlanResponse["metrics"];
  /** What a command has given. */
  held: ExecutePlanResponse["held"];
  observed: number | undefined;
  readonly #channel: Channel;
  readonly #names: Identity & { readonly operationId: string };
  #lastResponseId: string | undefined;
  #isOver = false;
  #isReleasing = false;
  #ended: Promise<void> | undefined;

  constructor(channel: Channel, identity: Identity) {
    this.#channel = channel;
    this.#names = { ...identity, operationId: randomUUID() };
  }

  /** Each is a whole IPC stream. */
  async *batches(plan: SparkPlan, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    const chunks: Uint8Array[] = [];
    let rows = 0;
    for await (const { arrowBatch, executionProgress, metrics, held, observedMetrics } of this.#responses(
      plan,
      signal,
    )) {
      this.progress = executionProgress ?? this.progress;
      this.metrics = metrics ?? this.metrics;
      this.held ??= held;
      this.observed = observedMetrics.at(0)?.values.at(0)?.long ?? this.observed;
      if (!arrowBatch) continue;
      const { data, rowCount = 0, startOffset = rows, chunkIndex = 0, numChunksInBatch = 1 } = arrowBatch;
      if (startOffset !== rows || chunkIndex !== chunks.length) throw outOfStep();
      if (chunks.push(data) < numChunksInBatch) continue;
      rows += rowCount;
      this.#releaseSoFar();
      yield chunks.length === 1 ? chunks.splice(0)[0] : Buffer.concat(chunks.splice(0));
    }
    if (chunks.length > 0) throw outOfStep();
  }

  /** Stops the job if it still runs, and frees what the server holds for it. Never rejects. */
  end(): Promise<void> {
    this.#ended ??= this.#end().catch(() => {});
    this.progress = undefined;
    return this.#ended;
  }

  async *#responses(plan: SparkPlan, signal: AbortSignal): AsyncGenerator<ExecutePlanResponse> {
    for (let isSent = false, failures = 0; ; ) {
      const before = this.#lastResponseId;
      const [method, request] = isSent
        ? ["ReattachExecute", { ...this.#names, lastResponseId: before }]
        : ["ExecutePlan", { ...this.#names, plan, requestOptions: REQUEST_OPTIONS }];
      isSent = true;
      try {
        for await (const response of this.#channel.stream<ExecutePlanResponse>(method, request, signal)) {
          this.mayHaveRun = true;
          this.#lastResponseId = response.responseId ?? this.#lastResponseId;
          this.#isOver = response.resultComplete !== undefined;
          failures = 0;
          yield response;
          if (this.#isOver) return;
        }
        this.mayHaveRun = true;
        if (this.#lastResponseId === before) await pause(REATTACH_DELAYS_MS[1], signal);
      } catch (thrown) {
        if (!(thrown instanceof RpcError)) throw thrown;
        // The session is the same and knows nothing of it, so the plan never arrived.
        isSent = thrown.errorClass !== "INVALID_HANDLE.OPERATION_NOT_FOUND" || before !== undefined;
        this.#isOver = isSent && !thrown.isCut && thrown.info !== undefined;
        // Only a job that is known to be under way is worth a long wait.
        const tries = this.#lastResponseId ? REATTACH_DELAYS_MS.length : thrown.status === "SILENT" ? 0 : 3;
        if ((isSent && !thrown.isCut) || failures >= tries) throw thrown;
        this.mayHaveRun = true;
        await pause(REATTACH_DELAYS_MS[failures++], signal);
      }
    }
  }

  #releaseSoFar(): void {
    if (this.#isReleasing) return;
    this.#isReleasing = true;
    const request = { ...this.#names, releaseUntil: { responseId: this.#lastResponseId } };
    void Promise.allSettled([this.#channel.call("ReleaseExecute", request, briefly())]).then(() => {
      this.#isReleasing = false;
    });
  }

  async #end(): Promise<void> {
    const signal = briefly();
    for (let tries = 0; !this.#isOver; tries++) {
      const request = { ...this.#names, interruptType: BY_OPERATION_ID };
      const { interruptedIds } = await this.#channel.call<{ interruptedIds: string[] }>(
        "Interrupt",
        request,
        signal,
      );
      // The interrupt may have overtaken the plan.
      const isKnown = interruptedIds.length > 0 || this.#lastResponseId !== undefined;
      if (isKnown || tries === INTERRUPT_DELAYS_MS.length) break;
      await delay(INTERRUPT_DELAYS_MS[tries]);
    }
    await this.#channel.call("ReleaseExecute", { ...this.#names, releaseAll: {} }, signal);
  }
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return delay(ms, undefined, { signal }).catch(() => signal.throwIfAborted());
}

function outOfStep(): SpillwayError {
  return new SpillwayError("REMOTE_IO", "Spark left out a part of the result, or sent one twice.");
}

// What Spark tells of an operation, in our terms.

const MILLISECONDS: Partial<Record<string, number>> = { timing: 1, nsTiming: 1e-6 };

export function progressOf({ progress }: SparkOperation): Partial<Progress> {
  if (!progress) return {};
  const { stages } = progress;
  const tasks = total(stages, ({ numTasks = 0 }) => numTasks);
  const done = total(stages, (stage) => (stage.done ? stage.numTasks : stage.numCompletedTasks) ?? 0);
  return { phase: "reading", fraction: tasks > 0 ? Math.min(done / tasks, 1) : undefined };
}

/** Times are sums over tasks. An operator that counts no rows is left out. */
export function operatorsOf({ metrics }: SparkOperation, depth: number): OperatorStats[] {
  const depthBelow = new Map<number, number>();
  return (metrics?.metrics ?? []).flatMap(({ name, planId = 0, parent = 0, executionMetrics }) => {
    const own = depthBelow.get(parent) ?? depth;
    const { numOutputRows, shuffleRecordsWritten, peakMemory, spillSize } = executionMetrics;
    const rows = numOutputRows ?? shuffleRecordsWritten;
    depthBelow.set(planId, rows ? own + 1 : own);
    if (!rows) return [];
    return {
      name: name.trim(),
      detail: "on Spark",
      depth: own,
      rows: rows.value ?? 0,
      elapsedMs: total(
        Object.values(executionMetrics),
        (metric) => (metric?.value ?? 0) * (MILLISECONDS[metric?.metricType ?? ""] ?? 0),
      ),
      peakMemoryBytes: peakMemory?.value ?? 0,
      spillCount: 0,
      spilledRows: 0,
      spilledBytes: spillSize?.value ?? 0,
    };
  });
}
