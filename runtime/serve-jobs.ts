import { parentPort, workerData } from "node:worker_threads";
import { loadExtension } from "./extension.ts";
import { type Job, jobFailure } from "./job.ts";
import { Machine } from "./machine.ts";
import type { Reply, Request, WorkerSetup } from "./protocol.ts";
import type { PartCode } from "./task.ts";
import { registerPart } from "./task.ts";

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
  const reply = (message: Reply): void => parentPort?.postMessage(message);
  const replyWithFailure = (name: string, thrown: unknown): void => {
    const { code, message } = jobFailure(name, thrown);
    reply({ code, message });
  };

  parentPort?.on("message", (request: Request) => {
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
