export const FREE_DESCRIPTORS = "Close other files or raise the limit on open files (`ulimit -n`)";

const UNREACHABLE = ["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG", "EINVAL"];

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** The path leads to nothing that is ours to see, as against a failure of the system. */
export function isUnreachable(error: unknown): boolean {
  return UNREACHABLE.includes(codeOf(error) ?? "");
}

export function isOutOfDescriptors(error: unknown): boolean {
  return codeOf(error) === "EMFILE" || codeOf(error) === "ENFILE";
}

/** What mends a file operation that ran into a limit of the process, where another folder would not help. */
export function remedyForLimit(error: unknown): string | undefined {
  if (isOutOfDescriptors(error)) return FREE_DESCRIPTORS;
  return codeOf(error) === "EFBIG" ? "Raise the limit on a file's size (`ulimit -f`)" : undefined;
}

export function remedyForInput(error: unknown): string {
  return remedyForLimit(error) ?? "Check the path and its permissions";
}
