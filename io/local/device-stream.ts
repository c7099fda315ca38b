import { constants, write } from "node:fs";
import { type FileHandle, open, stat } from "node:fs/promises";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { codeOf } from "../../errors/system-limits.ts";
import { cannotWrite } from "./output-file.ts";
import type { Device } from "./target-path.ts";

/** The shell's flags, but for O_NONBLOCK: a call that waits for a reader cannot be aborted, and holds a thread. */
const FLAGS = constants.O_WRONLY | constants.O_TRUNC | constants.O_NOCTTY | constants.O_NONBLOCK;
const LONGEST_PAUSE_MS = 50;

/**
 * A stream to a FIFO, a device or an open descriptor. A descriptor is written to as it is, so a socket will do, and a
 * redirected file keeps what the process wrote before. It is left open.
 */
export function deviceStream(path: string, device: Device): Writable {
  let handle: FileHandle | undefined;

  async function whenReady<Result>(call: () => Promise<Result>, notYet: string | undefined): Promise<Result> {
    for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return await call();
      } catch (error) {
        if (notYet === undefined || codeOf(error) !== notYet || stream.destroyed) throw error;
      }
      await sleep(pause);
    }
  }

  async function openDevice(): Promise<void> {
    if (typeof device === "number") return;
    const noReader = (await stat(device)).isFIFO() ? "ENXIO" : undefined;
    handle = await whenReady(() => open(device, FLAGS), noReader);
  }

  async function send(chunk: Buffer): Promise<void> {
    for (let at = 0; at < chunk.length; ) {
      const call = (): Promise<{ bytesWritten: number }> =>
        handle ? handle.write(chunk, at) : promisify(write)(device as number, chunk, at);
      at += (await whenReady(call, "EAGAIN")).bytesWritten;
    }
  }

  function report(work: Promise<void> | undefined, done: (error?: Error) => void): void {
    Promise.resolve(work).then(
      () => done(),
      (cause: unknown) =>
        done(
          cannotWrite(
            path,
            cause,
            "Check that it may be written to, and that what reads it takes the whole result",
          ),
        ),
    );
  }

  const stream = new Writable({
    construct: (done) => report(openDevice(), done),
    write: (chunk: Buffer, _, done) => report(send(chunk), done),
    final: (done) => report(handle?.close(), done),
    destroy: (error, done) => report(handle?.close(), (failure) => done(error ?? failure)),
  });
  return stream;
}
