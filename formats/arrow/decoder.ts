import type { Machine } from "../../runtime/machine.ts";
import type { IpcColumn } from "./array-format.ts";
import { decodeMessage } from "./decode-message.ts";
import { MARKER_BYTES, PREFIX_BYTES, readFrame } from "./framing.ts";
import { type LocatedBatch, locateMessage } from "./locate-arrays.ts";
import { checkBatch, type DictionarySizes } from "./validate.ts";

export type Decoded =
  /** Call again once at least `bytes` of the message are there. */
  | { readonly kind: "incomplete"; readonly bytes: number }
  /** The next message starts `bytes` further on. */
  | { readonly kind: "end"; readonly bytes: number }
  | DecodedBatch;

export interface DecodedBatch extends LocatedBatch {
  readonly kind: "batch";
  readonly bytes: number;
  readonly body: number;
}

interface DecoderOptions {
  /** Turn it off only for what is trusted, or is checked later, as a compressed batch must be. */
  readonly validate?: boolean;
  /** For reading from the middle of a stream: the dictionaries that came before. */
  readonly dictionarySizes?: DictionarySizes;
}

/**
 * Decodes the messages that follow a stream's schema, where they lie in the pool. It copies nothing: the
 * arrays that it gives point into the input.
 */
export class IpcDecoder {
  readonly #machine: Machine;
  readonly #columns: readonly IpcColumn[];
  readonly #validate: boolean;
  readonly #dictionarySizes: Map<number, number>;

  constructor(
    machine: Machine,
    columns: readonly IpcColumn[],
    { validate = true, dictionarySizes }: DecoderOptions = {},
  ) {
    this.#machine = machine;
    this.#columns = columns;
    this.#validate = validate;
    this.#dictionarySizes = new Map(dictionarySizes);
  }

  /** Decodes the message at `address`. The bytes `available` there may stop anywhere, in it or after it. */
  decode(address: number, available: number): Decoded {
    const { view } = this.#machine;
    const frame = readFrame(view, address, available);
    if (frame === undefined)
      return { kind: "incomplete", bytes: available < MARKER_BYTES ? MARKER_BYTES : PREFIX_BYTES };
    if (frame.endsStream) return { kind: "end", bytes: frame.headBytes };
    if (available < frame.headBytes) return { kind: "incomplete", bytes: frame.headBytes };
    const message = decodeMessage(view, address, frame);
    const bytes = frame.headBytes + message.bodyBytes;
    if (available < bytes) return { kind: "incomplete", bytes };

    const { batch, arrays } = locateMessage(message, this.#columns);
    const body = address + frame.headBytes;
    if (this.#validate && batch.codec === undefined)
      checkBatch(this.#machine, batch, arrays, body, this.#dictionarySizes);
    if (batch.dictionary) {
      const { id, isDelta } = batch.dictionary;
      this.#dictionarySizes.set(id, batch.rows + (isDelta ? (this.#dictionarySizes.get(id) ?? 0) : 0));
    }
    return { kind: "batch", bytes, body, batch, arrays };
  }
}
