import { isAscii } from "node:buffer";
import { unreadableFile } from "../../errors/unreadable-file.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob } from "../../runtime/job.ts";
import { readInto } from "../read-into.ts";
import { wholeCharacters } from "./utf8.ts";

interface TextRead {
  readonly path: string;
  readonly descriptor: number;
  readonly position: number;
  readonly target: Extent;
}

/** Fills the target with whole characters, and says whether they are UTF-8. */
export const readTextJob = defineJob(
  "readText",
  (machine, { path, descriptor, position, target }: TextRead) => {
    const bytes = machine.bytes(target.address, target.size);
    const filled = readInto(descriptor, position, bytes, (cause) => unreadableFile(path, cause));
    const isEnd = filled < bytes.length;
    const length = isEnd ? filled : wholeCharacters(bytes);
    const isUtf8 = isAscii(bytes.subarray(0, length)) || machine.kernels.isUtf8(target.address, length) !== 0;
    return { length, isEnd, isUtf8 };
  },
);
