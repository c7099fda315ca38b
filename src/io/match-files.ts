import { type Dirent, readdir } from "node:fs";
import { glob } from "tinyglobby";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { remedyForInput } from "../../errors/system-limits.ts";

/** As in a shell, a folder that is not there or not ours has no matches. */
const NO_MATCHES = ["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG"];

type Listed = (error: NodeJS.ErrnoException | null, entries: Dirent[]) => void;

/** The files below `folder` that match. tinyglobby alone would pass over a folder that it failed to list. */
export async function matchFiles(folder: string, pattern: string): Promise<string[]> {
  let failure: Error | undefined;
  function list(path: string, options: { withFileTypes: true }, listed: Listed): void {
    readdir(path, options, (error, entries) => {
      if (error && !NO_MATCHES.includes(error.code ?? "")) failure ??= error;
      listed(error, entries);
    });
  }
  const fs = { readdir: list as typeof readdir };
  const paths = await glob(pattern, { cwd: folder, expandDirectories: false, extglob: false, fs });
  if (failure === undefined) return paths;
  const problem = `Could not list the files in ${folder} (${failure.message}).`;
  throw new SpillwayError("INVALID_INPUT", `${problem} ${remedyForInput(failure)}.`, { cause: failure });
}
