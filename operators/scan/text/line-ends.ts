import { LINE_FEED, RETURN } from "./row-cutter.ts";

export function isLineEnd(byte: number): boolean {
  return byte === LINE_FEED || byte === RETURN;
}
