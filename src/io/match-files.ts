import { readdir, realpath, stat } from "node:fs";
import { glob } from "tinyglobby";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { isUnreachable, remedyForInput } from "../../errors/system-limits.ts";

type Callback = (error: Error | null, found: unknown) => void;

/** The files below `folder` that match. tinyglobby alone would pass over a folder or link that it failed to read. */
export async function matchFiles(folder: string, pattern: string): Promise<string[]> {
  let failure: Error | undefined;
  function watched<Call extends (...given: never[]) => void>(call: Call): Call {
    const watching = (...given: unknown[]): void => {
      const callback = given.pop() as Callback;
      const noting: Callback = (error, found) => {
        // As in a shell, what is not there or not ours is no match.
        if (error && !isUnreachable(error)) failure ??= error;
        callback(error, found);
      };
      Reflect.apply(call, undefined, [...given, noting]);
    };
    return Object.assign(watching, call);
  }
  const fs = { readdir: watched(readdir), realpath: watched(realpath), stat: watched(stat) };
  const paths = await glob(pattern, { cwd: folder, expandDirectories: false, extglob: false, fs });
  if (failure === undefined) return paths;
  const problem = `Could not list the files in ${folder} (${failure.message}).`;
  throw new SpillwayError("INVALID_INPUT", `${problem} ${remedyForInput(failure)}.`, { cause: failure });
}
