import { type FileHandle, open, rename, rm, stat } from "node:fs/promises";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { type OutputFile, outputIo, putInPlace } from "./output-file.ts";
import { targetOf, unlessMissing } from "./target-path.ts";
import { temporaryPathBeside } from "./temporary-path.ts";

/** A temporary file beside its target. Unless it is committed, the end of the query removes it. */
interface AtomicFile {
  readonly file: OutputFile;
  /** Puts it in the target's place. No job may still be writing to it. */
  commit(): Promise<void>;
}

const PERMISSION_BITS = 0o777;

export async function createAtomicFile(scope: TaskScope, path: string): Promise<AtomicFile> {
  const io = outputIo(scope, path);
  const target = await io(() => targetOf(path));
  const existing = await io(() => unlessMissing(stat(target)));
  if (existing && !existing.isFile()) {
    throw new SpillwayError(
      "OUTPUT_IO",
      `Could not write ${path}: it is not a regular file. Choose another path.`,
    );
  }

  const temporary = await io(() => temporaryPathBeside(target));
  const handle: FileHandle = await io(async () => {
    // A private file stays private when it is replaced.
    const mode = existing && existing.mode & PERMISSION_BITS;
    const opened = await open(temporary, "wx", mode);
    scope.defer(() => rm(temporary, { force: true }));
    scope.defer(() => opened.close());
    // The umask may have taken bits away. Some file systems have none to set.
    if (mode !== undefined) await Promise.allSettled([opened.chmod(mode)]);
    return opened;
  });
  return {
    file: { descriptor: handle.fd, path },
    async commit() {
      await io(() => handle.close());
      await putInPlace(scope, path, () => rename(temporary, target));
    },
  };
}
