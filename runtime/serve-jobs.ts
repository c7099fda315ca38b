// A worker's side of the messages between it and the calling thread. The other side is in workers.ts.

import { parentPort, workerData } from "node:worker_threads";
import type { ErrorCode } from "../errors/spillway-error.ts";
import { type ExtensionScript, type Job, jobFailure, loadExtension } from "./job.ts";
import { Machine } from "./machine.ts";
import { type PartCode, registerPart } from "./task.ts";

export interface WorkerSetup {
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
}

export type WorkerRequest =
  { readonly job: string; readonly input: unknown } | { readonly extension: ExtensionScript };

/** A worker sends one reply when it has started, and then one for each request, in order. */
export type WorkerReply =
  { readonly output: unknown } | { readonly code: ErrorCode; readonly message: string };

/** The whole life of a worker thread. */
export function serveJobs(
  jobs: readonly Job<never, unknown>[],
  parts: readonly PartCode[],
  host: object,
): void {
  for (const part of parts) registerPart(part);
  const { module, memory }: WorkerSetup = workerData;
  const machine = new Machine(module, memory);
  const jobsByName = new Map(jobs.map((job) => [job.name, job]));
  const reply = (message: WorkerReply): void => parentPort?.postMessage(message);
  const replyWithFailure = (name: string, thrown: unknown): void => {
    const { code, message } = jobFailure(name, thrown);
    reply({ code, message });
  };

  parentPort?.on("message", (request: WorkerRequest) => {
    if ("extension" in request) {
      loadExtension(machine, request.extension, host).then(
        () => reply({ output: undefined }),
        (thrown: unknown) => replyWithFailure(`load ${request.extension.name}`, thrown),
      );
      return;
    }
    try {
      const job = jobsByName.get(request.job);
      if (job === undefined) throw new Error("it is not in the worker's table");
      reply({ output: job.run(machine, request.input as never) });
    } catch (thrown) {
      replyWithFailure(request.job, thrown);
    }
  });
  reply({ output: undefined });
}
