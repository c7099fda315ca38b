import { type ClientRequest, type IncomingMessage, STATUS_CODES } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import { codeOf, messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Pieces } from "../../formats/text/pieces.ts";
import { onAbort } from "../../memory/on-abort.ts";
import { freeBuffer } from "../../memory/shared-memory.ts";

// One exchange with a server, and the retries around it. This is node:http and not `fetch`, which takes up to twice the
// CPU time, adds 35 MiB to the process, and unpacks a body whose bytes are needed as they are stored.

/** How long a server may be silent. It gets as much more after each silence, since some think long before they answer. */
const PATIENCE_MS = 10_000;
const MOST_SILENCES = 3;
const MOST_FAILURES = 7;
/** The wait after a first failure, which then doubles; and the most that `Retry-After` is granted. */
export const BACK_OFF_MS = { first: 50, most: 20_000 };
/** Not every server answers `Expect: 100-continue`. */
const CONTINUE_MS = 1000;
const TRANSIENT_STATUSES = [408, 425, 429, 500, 502, 503, 504];
/** A name that does not exist, or a certificate that is not trusted, will be the same the next time. */
const LASTING_FAULT = /^(ENOTFOUND|EPROTO|ERR_(TLS|SSL|INVALID|UNESCAPED)_.*|.*CERT.*|UNABLE_TO_.*)$/;
const NEVER_CONNECTED = ["ECONNREFUSED", "EAI_AGAIN"];

export interface HttpRequest {
  readonly method: string;
  readonly origin: string;
  /** With its query, as it is to be sent. */
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: Iterable<Uint8Array> | undefined;
}

/** A failure that another try may not meet. Its message completes "Cannot read x: …". */
export class Transient extends Error {
  readonly waitMs: number;
  /** Whether the server may have done what it was asked. */
  readonly mayHaveApplied: boolean;

  constructor(message: string, mayHaveApplied = true, waitMs = 0) {
    super(message);
    this.mayHaveApplied = mayHaveApplied;
    this.waitMs = waitMs;
  }
}

/** One that it will. */
export class Refusal extends Error {}

class Silence extends Transient {}

export function isTransient({ statusCode = 0 }: IncomingMessage): boolean {
  return TRANSIENT_STATUSES.includes(statusCode);
}

/** @param detail what the body said */
export function failureOf(response: IncomingMessage, detail = "", mayPass = isTransient(response)): Error {
  const { statusCode = 0, headers } = response;
  // The server's own words may repeat the address, with its signature.
  const message = `the server answered ${statusCode} ${STATUS_CODES[statusCode] ?? ""}`.trim() + detail;
  const after = headers["retry-after"] ?? "";
  return mayPass
    ? new Transient(
        message,
        statusCode < 300 || statusCode >= 500,
        Number(after) * 1000 || Date.parse(after) - Date.now() || 0,
      )
    : new Refusal(message);
}

function connectionFailure(cause: unknown): Error {
  if (cause instanceof Transient || cause instanceof SpillwayError) return cause;
  const message = `the connection failed (${messageOf(cause).trim() || codeOf(cause)})`;
  const code = codeOf(cause) ?? "";
  return LASTING_FAULT.test(code)
    ? new Refusal(message)
    : new Transient(message, !NEVER_CONNECTED.includes(code));
}

/** The tries at one thing that is wanted of a server. */
export class Tries {
  readonly signal: AbortSignal;
  readonly #action: string;
  readonly #graceMs: number;
  #failures = 0;
  #silences = 0;

  /**
   * @param action begins the error, as "Cannot read x" does
   * @param graceMs how long a request that is under way may go on after an abort
   */
  constructor(action: string, signal: AbortSignal, graceMs = 0) {
    this.#graceMs = graceMs;
    this.#action = action;
    this.signal = signal;
  }

  /** Resolves with the response's head. Its body must then be given to `bodyOf`. */
  send({ method, origin, path, headers, body }: HttpRequest): Promise<IncomingMessage> {
    this.signal.throwIfAborted();
    return new Promise<IncomingMessage>((resolve, reject) => {
      const client = process.getBuiltinModule(origin.startsWith("https:") ? "node:https" : "node:http");
      const request = client.request(origin, { method, path, headers });
      const timer = this.#watch(request, () => true);
      const hangUp = (): unknown => request.destroy();
      const stopListening = onAbort(this.signal, () =>
        this.#graceMs > 0 ? setTimeout(hangUp, this.#graceMs).unref() : hangUp(),
      );
      request.once("close", stopListening).once("close", () => clearTimeout(timer));
      request.on("error", reject);
      request.once("response", (response) => {
        clearTimeout(timer);
        // A server may answer before it has the body, and the connection is then of no more use.
        response.once("close", () => request.writableEnded || hangUp());
        // It may fail before it is read, and says so then.
        resolve(response.on("error", () => {}));
      });
      sendBody(request, body ?? [], timer).catch((error: Error) => request.destroy(error));
    }).catch((cause: unknown) => Promise.reject(connectionFailure(cause)));
  }

  /** Throws if it is cut short. A reader may take any time between pieces. */
  async *bodyOf(response: IncomingMessage): Pieces {
    let isAwaited = true;
    const timer = this.#watch(response, () => isAwaited);
    // Node allocates each read, and a copy of its part of the body. Left to the collector, they add 40 MiB or more. The
    // parser's listener has come before this one, which must be gone before the socket serves another request.
    const { socket } = response;
    socket?.on("data", freeBuffer);
    response.prependOnceListener("end", () => socket?.off("data", freeBuffer));
    try {
      for await (const piece of response) {
        isAwaited = false;
        yield piece;
        freeBuffer(piece);
        isAwaited = true;
        timer.refresh();
      }
    } catch (cause) {
      throw connectionFailure(cause);
    } finally {
      clearTimeout(timer);
    }
  }

  /** Failures are counted anew once something has been gained. */
  noteProgress(): void {
    [this.#failures, this.#silences] = [0, 0];
  }

  /** Waits until it is time for another try, or throws what the caller is to see. */
  async recoverFrom(error: unknown): Promise<void> {
    const { signal } = this;
    signal.throwIfAborted();
    if (error instanceof Refusal) throw new SpillwayError("REMOTE_IO", `${this.#action}: ${error.message}.`);
    if (!(error instanceof Transient)) throw error;
    this.#silences += Number(error instanceof Silence);
    if (++this.#failures === MOST_FAILURES || this.#silences === MOST_SILENCES)
      throw new SpillwayError(
        "REMOTE_IO",
        `${this.#action}: ${error.message}, at the last of ${this.#failures} tries.`,
      );
    // Requests that failed together do not come back together.
    const backOff = BACK_OFF_MS.first * 2 ** (this.#failures - 1) * (1 - Math.random() / 2);
    await delay(Math.min(Math.max(backOff, error.waitMs), BACK_OFF_MS.most), undefined, { signal }).catch(
      () => signal.throwIfAborted(),
    );
  }

  async repeat<Result>(attempt: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        await this.recoverFrom(error);
      }
    }
  }

  #watch(stream: ClientRequest | IncomingMessage, isAwaited: () => boolean): NodeJS.Timeout {
    const patience = PATIENCE_MS * (this.#silences + 1);
    const giveUp = (): unknown =>
      isAwaited() && stream.destroy(new Silence(`the server was silent for ${patience / 1000} s`));
    return setTimeout(giveUp, patience).unref();
  }
}

/** Each piece has left before the next is asked for, so they may share one buffer. */
async function sendBody(
  request: ClientRequest,
  body: Iterable<Uint8Array>,
  timer: NodeJS.Timeout,
): Promise<void> {
  let isAnswered = false;
  request.once("response", () => {
    isAnswered = true;
  });
  if (request.hasHeader("expect"))
    await new Promise((resolve) => {
      request.once("continue", resolve);
      setTimeout(resolve, CONTINUE_MS).unref();
    });
  // Once the exchange is over, what the pieces are read from may be gone.
  const isOver = (): boolean => isAnswered || request.destroyed;
  if (isOver()) return;
  for (const piece of body) {
    if ((await new Promise((resolve) => request.write(piece, resolve))) || isOver()) return;
    timer.refresh();
  }
  request.end();
}
