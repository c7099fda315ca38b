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

  /** As `peek`, and removes them. */
  shift(most: number): Buffer {
    const first = this.peek(most);
    this.#start += first.length;
    this.#length -= first.length;
    return first;
  }

  push(bytes: Uint8Array): void {
    this.#makeRoom(0, bytes.length);
    this.#room.set(bytes, this.#start + this.#length);
    this.#length += bytes.length;
  }

  unshift(bytes: Uint8Array): void {
    this.#makeRoom(bytes.length, 0);
    this.#start -= bytes.length;
    this.#length += bytes.length;
    this.#room.set(bytes, this.#start);
  }

  #makeRoom(before: number, after: number): void {
    if (before <= this.#start && this.#start + this.#length + after <= this.#room.length) return;
    const size = before + this.#length + after;
    const room = size <= this.#room.length ? this.#room : Buffer.allocUnsafe(2 * size);
    room.set(this.peek(this.#length), before);
    this.#room = room;
    this.#start = before;
  }
}
