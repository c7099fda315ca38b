import { writevSync } from "node:fs";
import { messageOf } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { remedyForLimit } from "../../errors/system-limits.ts";
import { total } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { OutputFile } from "../output.ts";
import { bytesOfPiece, type Output, type Piece, sizeOf } from "../output.ts";

export function cannotWrite(
  path: string,
  cause: unknown,
  usualRemedy = "Check that its folder exists, may be written to and has room",
): SpillwayError {
  if (cause instanceof SpillwayError) return cause;
  const remedy = remedyForLimit(cause) ?? usualRemedy;
  return new SpillwayError("OUTPUT_IO", `Could not write ${path} (${messageOf(cause)}). ${remedy}.`, {
    cause,
  });
}

function naming<Result>(path: string, work: Promise<Result>): Promise<Result> {
  return work.catch((cause: unknown) => Promise.reject(cannotWrite(path, cause)));
}

/** Runs file operations of the calling thread as part of the query, and names the path if they fail. */
export function outputIo(
  scope: TaskScope,
  path: string,
): <Result>(work: () => Promise<Result>) => Promise<Result> {
  return (work) => scope.track(() => naming(path, work()));
}

/** As `outputIo`, for the operations that replace what was at the path. An abort does not undo them. */
export function putInPlace(scope: TaskScope, path: string, work: () => Promise<void>): Promise<void> {
  return scope.conclude(() => naming(path, work()));
}

function skipBytes(pieces: readonly Uint8Array[], bytes: number): Uint8Array[] {
  const rest: Uint8Array[] = [];
  let toSkip = bytes;
  for (const piece of pieces) {
    if (toSkip < piece.length) rest.push(toSkip > 0 ? piece.subarray(toSkip) : piece);
    toSkip -= piece.length;
  }
  return rest;
}

interface WriteRequest {
  readonly file: OutputFile;
  readonly position: number;
  readonly pieces: readonly Piece[];
}

/** Writes the pieces one after another from `position`, however little each call takes. */
export const writeFileJob = defineJob("write file", (machine, { file, position, pieces }: WriteRequest) => {
  const views = pieces.map((piece) => bytesOfPiece(machine, piece));
  try {
    for (let at = position, rest = skipBytes(views, 0); rest.length > 0; ) {
      const written = writevSync(file.descriptor, rest, at);
      at += written;
      rest = skipBytes(rest, written);
    }
  } catch (cause) {
    throw cannotWrite(file.path, cause);
  }
});

export function fileOutput(scope: TaskScope, file: OutputFile): Output {
  const output = {
    file,
    position: 0,
    write(pieces: readonly Piece[]): Promise<void> {
      const { position } = output;
      output.position += total(pieces, sizeOf);
      return scope.run(writeFileJob, { file, position, pieces });
    },
  };
  return output;
}
