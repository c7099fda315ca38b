import { MessageChannel, type MessagePort } from "node:worker_threads";

let closedPort: MessagePort | undefined;

/**
 * Frees the whole buffer behind some bytes that Node allocated, where the collector would let tens of MiB pile up.
 * One that small `Buffer`s may share is left alone.
 */
export function freeBuffer({ buffer }: Uint8Array): void {
  if (buffer.byteLength <= Buffer.poolSize) return;
  if (closedPort === undefined) {
    closedPort = new MessageChannel().port1;
    closedPort.close();
  }
  // What is sent to a closed port is freed at once.
  closedPort.postMessage(undefined, [buffer as ArrayBuffer]);
}
