import { isAscii } from "node:buffer";
import { fstatSync } from "node:fs";
import { unreadableFile } from "../../../errors/unreadable-file.ts";
import type { Filled } from "../../../formats/text/chunk.ts";
import { wholeCharacters } from "../../../formats/text/utf8.ts";
import { type FileVersion, startIfHeld } from "../../../io/local/file-version.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { readInto } from "../../../spill/read-into.ts";

/** An open file that begins as UTF-8, which any thread can read. */
export interface PlainFile {
  readonly path: string;
  readonly descriptor: number;
  readonly version: FileVersion;
  readonly markBytes: number;
}

/** Whether the bytes before `end` are those of its version. Where one that has been appended to ends is not decided here. */
function holdsVersion({ path, descriptor, version }: PlainFile, end: number): boolean {
  try {
    const now = fstatSync(descriptor, { bigint: true });
    if (now.ctimeNs === version.changedAt && Number(now.size) === version.size) return true;
    return end < version.size && startIfHeld(descriptor, version, now) !== undefined;
  } catch (cause) {
    throw unreadableFile(path, cause);
  }
}

/** Fills the target with whole characters, from a position in the text. Gives nothing if they are in any doubt. */
export function readPlain(
  machine: Machine,
  file: PlainFile,
  position: number,
  target: Extent,
): Filled | undefined {
  const [start, bytes] = [file.markBytes + position, machine.bytes(target.address, target.size)];
  const filled = readInto(file.descriptor, start, bytes, (cause) => unreadableFile(file.path, cause));
  const isEnd = filled < bytes.length;
  const length = isEnd ? filled : wholeCharacters(bytes);
  const isUtf8 = isAscii(bytes.subarray(0, length)) || machine.kernels.isUtf8(target.address, length) !== 0;
  const isSound = isUtf8 && holdsVersion(file, isEnd ? Infinity : start + length);
  return isSound ? { length, next: isEnd ? "end" : "more" } : undefined;
}
