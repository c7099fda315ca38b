// A session checks Spark's version and applies our settings. Every later request carries the server's own id for the
// session, so a server that has lost the settings runs no plan.

import { randomUUID } from "node:crypto";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { onAbort } from "../../../memory/on-abort.ts";
import { unlessAborted } from "../../../runtime/waiting.ts";
import type { SparkAddress } from "./address.ts";
import { parseAddress } from "./address.ts";
import { Channel } from "./channel.ts";
import type { ErrorDetails } from "./errors.ts";
import { chainOf, errorOf, RpcError } from "./errors.ts";
import { briefly, SparkOperation } from "./operation.ts";
import type { Identity, SparkPlan, SparkRelation } from "./protocol.ts";

/** What the spellings count on. They hold for our session alone. */
const SETTINGS = {
  "spark.sql.ansi.enabled": true,
  "spark.sql.caseSensitive": true,
  "spark.sql.session.timeZone": "UTC",
  "spark.sql.timestampType": "TIMESTAMP_LTZ",
  "spark.sql.decimalOperations.allowPrecisionLoss": false,
  // Or a part that comes twice would be computed for rows that AND and OR keep from it.
  "spark.sql.subexpressionElimination.skipForShortcutExpr": true,
  "spark.sql.icu.caseMappings.enabled": true,
  "spark.sql.variable.substitute": false,
  // Larger batches live long enough here to wait for a full collection, which adds 20 MiB and more to the RSS.
  "spark.sql.execution.arrow.maxRecordsPerBatch": 2048,
  "spark.sql.execution.arrow.useLargeVarTypes": false,
  // Or a condition that may fail would be copied to the other side of a join.
  "spark.sql.constraintPropagation.enabled": false,
  "spark.sql.legacy.parquet.nanosAsLong": true,
  "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
  "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
  // Files are read by their names, and Spark would take a task to look at each.
  "spark.sql.sources.parallelPartitionDiscovery.parallelism": 16,
  // Spark resolves about one nested SELECT in each.
  "spark.sql.analyzer.maxIterations": 10_000,
};

const SIMPLE_MODE = 1;

/** Ours on one server. It is opened by the first call, and again if the server loses it. Its errors are `SpillwayError`s. */
export class Session {
  readonly #address: SparkAddress;
  readonly #channel: Channel;
  readonly #closing = new AbortController();
  /** Those that the server has not been told to free. */
  readonly #live = new Set<SparkOperation>();
  readonly #latest = new WeakMap<AbortSignal, SparkOperation>();
  #opened: Promise<Identity> | undefined;
  /** Set once the server has a session for us, even one that we could not use. */
  #identity: Identity | undefined;

  constructor(address: string) {
    this.#address = parseAddress(address);
    this.#channel = new Channel(this.#address);
  }

  /** Runs a relation or a command, and gives its batches, each a whole IPC stream. An abort or a `break` ends the job. */
  async *execute(plan: SparkPlan, signal: AbortSignal): AsyncGenerator<{ readonly data: Uint8Array }> {
    const writes = !("root" in plan);
    for (let isFirst = true, hasGiven = false; ; isFirst = false) {
      const opened = this.#open();
      const operation = new SparkOperation(this.#channel, await unlessAborted(signal, opened));
      const end = () => operation.end().then(() => this.#live.delete(operation));
      this.#live.add(operation);
      this.#latest.set(signal, operation);
      // The caller may never pull again.
      const stopListening = onAbort(signal, end);
      try {
        for await (const data of operation.batches(plan, signal)) {
          hasGiven = true;
          yield { data };
        }
        return;
      } catch (thrown) {
        const mayRepeat = isFirst && !(writes ? operation.mayHaveRun : hasGiven);
        if (!this.#forgetIfLost(opened, thrown) || !mayRepeat) throw await this.#errorOf(thrown, writes);
      } finally {
        stopListening();
        const ended = end();
        // What comes after a write must not meet its tasks.
        if (writes) await ended;
      }
    }
  }

  /** The last that was executed with this signal. */
  operationOf(signal: AbortSignal): SparkOperation | undefined {
    return this.#latest.get(signal);
  }

  /** @param question a field of AnalyzePlanRequest, which runs no job */
  async analyze<Answer>(question: object, signal: AbortSignal): Promise<Answer> {
    for (let isFirst = true; ; isFirst = false) {
      const opened = this.#open();
      const identity = await unlessAborted(signal, opened);
      try {
        return await this.#channel.call<Answer>("AnalyzePlan", { ...identity, ...question }, signal);
      } catch (thrown) {
        if (!this.#forgetIfLost(opened, thrown) || !isFirst) throw await this.#errorOf(thrown);
      }
    }
  }

  async explain(root: SparkRelation, signal: AbortSignal): Promise<string> {
    const question = { explain: { plan: { root }, mode: SIMPLE_MODE } };
    return (await this.analyze<{ explain: { text: string } }>(question, signal)).explain.text.trimEnd();
  }

  async close(): Promise<void> {
    this.#closing.abort(new SpillwayError("CLOSED", "The engine was closed."));
    await Promise.all([...this.#live].map((operation) => operation.end()));
    // One that the address names may have other users.
    if (this.#identity && !this.#address.sessionId)
      await Promise.allSettled([this.#channel.call("ReleaseSession", this.#identity, briefly())]);
    this.#channel.close();
  }

  #open(): Promise<Identity> {
    this.#opened ??= this.#configure().catch(async (thrown: unknown) => {
      this.#opened = undefined;
      if (thrown instanceof RpcError && thrown.isSessionLost) this.#identity = undefined;
      throw await this.#errorOf(thrown);
    });
    return this.#opened;
  }

  async #configure(): Promise<Identity> {
    const {
      endpoint,
      userId,
      userAgent,
      sessionId = this.#identity?.sessionId ?? randomUUID(),
    } = this.#address;
    const { signal } = this.#closing;
    const names = { sessionId, userContext: { userId }, clientType: userAgent };
    const { sparkVersion, serverSideSessionId } = await this.#channel.call<{
      sparkVersion?: { version?: string };
      serverSideSessionId?: string;
    }>("AnalyzePlan", { ...names, sparkVersion: {} }, signal);
    // With this in each request, a server that has lost the settings runs no plan.
    const identity = { ...names, observedSessionId: serverSideSessionId };
    this.#identity = identity;
    const version = sparkVersion?.version ?? "of no known version";
    if (!version.startsWith("4."))
      throw new SpillwayError("REMOTE_IO", `Spark at ${endpoint} is ${version}, and Spillway needs Spark 4.`);
    const pairs = Object.entries(SETTINGS).map(([key, value]) => ({ key, value: String(value) }));
    await this.#channel.call("Config", { ...identity, operation: { set: { pairs } } }, signal);
    return identity;
  }

  /** Spark often wraps the exception that tells what happened, and sends its causes only when asked. */
  async #errorOf(thrown: unknown, writes = false): Promise<unknown> {
    if (!(thrown instanceof RpcError)) return thrown;
    const errorId = thrown.info?.metadata.errorId;
    const asked =
      errorId &&
      this.#identity &&
      this.#channel.call<ErrorDetails>(
        "FetchErrorDetails",
        { ...this.#identity, errorId },
        this.#closing.signal,
      );
    const details = await Promise.resolve(asked).catch(() => undefined);
    return errorOf(details ? chainOf(thrown, details) : [thrown], this.#address, writes);
  }

  #forgetIfLost(opened: Promise<Identity>, thrown: unknown): boolean {
    const isLost = thrown instanceof RpcError && thrown.isSessionLost;
    if (isLost && this.#opened === opened) this.#opened = this.#identity = undefined;
    return isLost;
  }
}
