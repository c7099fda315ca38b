import { codeOf } from "../../errors/system-limits.ts";

/** The process lacks the right, or the file system the notion. */
const NOT_ALLOWED = ["EPERM", "EACCES", "EINVAL", "ENOTSUP", "ENOSYS", "EISDIR"];

/** For a step that not every system offers. Any other failure is one of the disk, and is passed on. */
export function ifAllowed<Result>(step: Promise<Result>): Promise<Result | undefined> {
  return step.catch((error: unknown) =>
    NOT_ALLOWED.includes(codeOf(error) ?? "") ? undefined : Promise.reject(error),
  );
}
