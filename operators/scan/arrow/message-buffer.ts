import { formatBytes } from "../../../errors/messages.ts";
import type { IpcColumn } from "../../../formats/arrow/array-format.ts";
import { type Decoded, IpcDecoder } from "../../../formats/arrow/decoder.ts";
import { cutShort, MalformedIpc } from "../../../formats/arrow/malformed.ts";
import type { Block } from "../../../memory/block.ts";
import { LARGEST_LIMIT } from "../../../memory/shared-memory.ts";
import type { OperatorContext } from "../../operator.ts";
import type { CallerBytes } from "../caller/bytes.ts";

/** Brings one message at a time into the pool, whole, since its columns come one after another. */
export class MessageBuffer {
  readonly #context: OperatorContext;
  readonly #input: CallerBytes;
  readonly #decoder: IpcDecoder;
  #block: Block;

  constructor(context: OperatorContext, input: CallerBytes, columns: readonly IpcColumn[], block: Block) {
    this.#context = context;
    this.#input = input;
    // Importing checks all that it reads.
    this.#decoder = new IpcDecoder(context.scope.machine, columns, { validate: false });
    this.#block = block;
  }

  /** `undefined` if the input ends between messages. The message before is overwritten. */
  async next(): Promise<Exclude<Decoded, { kind: "incomplete" }> | undefined> {
    const { scope } = this.#context;
    let filled = 0;
    for (;;) {
      scope.signal.throwIfAborted();
      const decoded = this.#decoder.decode(this.#block.address, filled);
      if (decoded.kind !== "incomplete") return decoded;
      if (decoded.bytes > this.#block.size) await this.#grow(decoded.bytes, filled);
      while (filled < decoded.bytes) {
        if (!this.#input.hasBytes && !(await this.#context.waitForCaller(this.#input.more()))) {
          if (filled > 0) throw cutShort();
          return undefined;
        }
        scope.signal.throwIfAborted();
        const taken = this.#input.take(decoded.bytes - filled);
        scope.machine.bytes(this.#block.address + filled, taken.length).set(taken);
        filled += taken.length;
      }
    }
  }

  release(): void {
    this.#block.release();
  }

  /** Only a head is ever there when more room is needed. It is set aside, so that two blocks are never held. */
  async #grow(bytes: number, filled: number): Promise<void> {
    if (bytes >= LARGEST_LIMIT) {
      throw new MalformedIpc(`a message claims ${formatBytes(bytes)}, and only a file's may be that large`);
    }
    const { scope, reservation } = this.#context;
    const head = scope.machine.bytes(this.#block.address, filled).slice();
    this.#block.release();
    this.#block = await reservation.reserve(bytes, "a whole record batch (only a file's are read in parts)", {
      valueBytes: 0,
    });
    scope.signal.throwIfAborted();
    scope.machine.bytes(this.#block.address, filled).set(head);
  }
}
