import { accessSync, constants, mkdirSync, openSync, readdirSync, statfsSync, unlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { sep } from "node:path";
import { codeOf } from "../errors/system-limits.ts";

/** Linux's numbers for tmpfs and ramfs. Spilling to those would take the memory that it is meant to free. */
const RAM_FILE_SYSTEMS = [0x01021994, 0x858458f6];
const TEMPORARY_ON_DISK = "/var/tmp";
const FILE_NAME = /^spillway-(\d+)-[0-9a-z]+\.spill$/;

/** For steps whose failure changes only what is done next. */
function succeeds(step: () => unknown): boolean {
  try {
    step();
    return true;
  } catch {
    return false;
  }
}

function isInRam(folder: string): boolean {
  try {
    return process.platform === "linux" && RAM_FILE_SYSTEMS.includes(statfsSync(folder).type);
  } catch {
    return false;
  }
}

export function defaultSpillFolder(): string {
  const usual = tmpdir();
  const diskIsBetter =
    isInRam(usual) &&
    !isInRam(TEMPORARY_ON_DISK) &&
    succeeds(() => accessSync(TEMPORARY_ON_DISK, constants.W_OK));
  return diskIsBetter ? TEMPORARY_ON_DISK : usual;
}

export function hasExited(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** Removes the spill files of processes that died before they could. */
function sweepFolder(folder: string): void {
  for (const name of readdirSync(folder)) {
    const owner = FILE_NAME.exec(name)?.[1];
    if (owner !== undefined && hasExited(Number(owner))) succeeds(() => unlinkSync(folder + sep + name));
  }
}

export interface PrivateFile {
  readonly fd: number;
  /** Set only where an open file cannot be unlinked, and must be removed once it is closed. */
  readonly path: string | undefined;
}

/** Makes the folder too, though not its parents. */
export function createPrivateFile(folder: string): PrivateFile {
  succeeds(() => mkdirSync(folder, { mode: 0o700 }));
  // The open is exclusive, so the name need not be a secret. `join` would take `link/..` for the link's folder.
  const path = `${folder}${sep}spillway-${process.pid}-${Math.random().toString(36).slice(2)}.spill`;
  const fd = openSync(path, "wx+", 0o600);
  if (succeeds(() => unlinkSync(path))) return { fd, path: undefined };
  succeeds(() => sweepFolder(folder));
  return { fd, path };
}
