/** Bytes that wait their turn, in one buffer that is used again, so that a long stream leaves nothing to the collector. */
export class ByteQueue {
  #room = Buffer.alloc(0);
  #start = 0;
  #length = 0;

  get length(): number {
    return this.#length;
  }

  /** The first bytes, good until more are added. */
  peek(most: number): Buffer {
    return this.#room.subarray(this.#start, this.#start + Math.min(most, this.#length));
  }

  drop(bytes: number): void {
    this.#start += bytes;
    this.#length -= bytes;
  }

  push(bytes: Uint8Array): void {
    const size = this.#length + bytes.length;
    if (this.#start + size > this.#room.length) {
      const room = size <= this.#room.length ? this.#room : Buffer.allocUnsafe(2 * size);
      room.set(this.peek(this.#length));
      [this.#room, this.#start] = [room, 0];
    }
    this.#room.set(bytes, this.#start + this.#length);
    this.#length = size;
  }
}
