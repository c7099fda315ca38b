import { randomUUID } from "node:crypto";
import { Client, credentials } from "@grpc/grpc-js";
import protobuf from "protobufjs";
import { onAbort } from "../../../memory/on-abort.ts";
import { unlessAborted } from "../../../runtime/unless-aborted.ts";
import { errorOf } from "./errors.ts";
import type { SparkPlan, SparkRelation } from "./protocol.ts";
import { PROTOCOL } from "./protocol.ts";

/** What the spellings count on. They hold for our session alone. */
const SETTINGS = {
  "spark.sql.ansi.enabled": true,
  "spark.sql.caseSensitive": true,
  "spark.sql.session.timeZone": "UTC",
  "spark.sql.timestampType": "TIMESTAMP_LTZ",
  "spark.sql.decimalOperations.allowPrecisionLoss": false,
  "spark.sql.variable.substitute": false,
  "spark.sql.execution.arrow.useLargeVarTypes": false,
  // Spark resolves about one nested SELECT in each.
  "spark.sql.analyzer.maxIterations": 10_000,
};

const protocol = protobuf.parse(PROTOCOL, { keepCase: true }).root;

export class Session {
  readonly #client: Client;
  readonly #identity = { sessionId: randomUUID(), userContext: { userId: "spillway" } };
  #configured: Promise<unknown> | undefined;

  constructor(address: string) {
    this.#client = new Client(new URL(address).host, credentials.createInsecure(), {
      "grpc.max_receive_message_length": -1,
    });
  }

  /** Gives the result's batches, each a whole IPC stream. */
  async *execute(plan: SparkPlan, signal: AbortSignal): AsyncGenerator<{ readonly data: Uint8Array }> {
    await this.#configure();
    const call = this.#client.makeServerStreamRequest(
      ...this.#method<{ arrowBatch?: { data: Uint8Array } }>("ExecutePlan", { plan }),
    );
    const stopListening = onAbort(signal, () => call.cancel());
    call.on("error", () => {});
    try {
      for await (const { arrowBatch } of call) if (arrowBatch) yield arrowBatch;
    } catch (thrown) {
      throw errorOf(thrown);
    } finally {
      stopListening();
      call.cancel();
    }
  }

  async explain(root: SparkRelation, signal: AbortSignal): Promise<string> {
    await this.#configure();
    const answer = this.#call<{ explain: { text: string } }>("AnalyzePlan", {
      explain: { plan: { root }, mode: 1 },
    });
    return (await unlessAborted(signal, answer)).explain.text;
  }

  async close(): Promise<void> {
    if (this.#configured) await Promise.allSettled([this.#call("ReleaseSession", {})]);
    this.#client.close();
  }

  #configure(): Promise<unknown> {
    const pairs = Object.entries(SETTINGS).map(([key, value]) => ({ key, value: String(value) }));
    this.#configured ??= this.#call("Config", { operation: { set: { pairs } } });
    return this.#configured;
  }

  #method<Response>(
    name: string,
    request: object,
  ): [string, (value: object) => Buffer, (bytes: Buffer) => Response, object] {
    const [asked, answered] = ["Request", "Response"].map((kind) => protocol.lookupType(name + kind));
    return [
      `/spark.connect.SparkConnectService/${name}`,
      (value) => Buffer.from(asked.encode(value).finish()),
      (bytes) => answered.decode(bytes) as Response,
      { ...this.#identity, ...request },
    ];
  }

  #call<Response>(name: string, request: object): Promise<Response> {
    return new Promise((resolve, reject) =>
      this.#client.makeUnaryRequest(...this.#method<Response>(name, request), (error, response) =>
        error ? reject(errorOf(error)) : resolve(response as Response),
      ),
    );
  }
}
