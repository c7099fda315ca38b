import { SpillwayError } from "../../errors/spillway-error.ts";
import type { InputFile } from "../../formats/input-file.ts";
import { wrapped } from "../queue.ts";
import type { Scan } from "./source.ts";

/** For a scan whose jobs read an open file by position: no batch is handed on once the file has been written over. */
export function heldToVersion(file: InputFile, scan: Scan): Scan {
  return wrapped(scan, async function* (batches) {
    try {
      for await (const batch of batches) {
        await file.checkVersion();
        yield batch;
      }
    } catch (error) {
      // What looks like damage may be the new file's bytes.
      if (error instanceof SpillwayError && error.code === "INVALID_INPUT") await file.checkVersion();
      throw error;
    }
  });
}
