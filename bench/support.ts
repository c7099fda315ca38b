import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { DuckDBConnection } from "@duckdb/node-api";

export class UsageError extends Error {}

/** Runs a command that reports whether it passed. Exit status: 0, 1 for a failure, 2 for wrong usage. */
export async function runCommand(usage: string, command: () => Promise<boolean>): Promise<void> {
  if (process.argv.includes("--help")) return console.log(usage);
  try {
    process.exitCode = (await command()) ? 0 : 1;
  } catch (error) {
    if (!isUsageError(error)) throw error;
    console.error(`${error.message}\n\n${usage}`);
    process.exitCode = 2;
  }
}

function isUsageError(error: unknown): error is Error {
  if (error instanceof UsageError) return true;
  return error instanceof Error && "code" in error && String(error.code).startsWith("ERR_PARSE_ARGS");
}

export function positiveNumber(name: string, text: string): number {
  const value = Number(text);
  if (Number.isFinite(value) && value > 0) return value;
  throw new UsageError(`${name} must be a positive number, not "${text}".`);
}

export function positiveInteger(name: string, text: string): number {
  const value = Number(text);
  if (Number.isInteger(value) && value > 0) return value;
  throw new UsageError(`${name} must be a positive whole number, not "${text}".`);
}

export function oneOf<Choice extends string>(name: string, text: string, choices: readonly Choice[]): Choice {
  const choice = choices.find((candidate) => candidate === text);
  if (choice !== undefined) return choice;
  throw new UsageError(`${name} must be one of ${choices.join(", ")}, not "${text}".`);
}

export const MIB = 2 ** 20;

/** Reads a size as Spillway does ("64MiB" and "64m" in 1024s, "1.5GB" in 1000s). */
export function parseBytes(text: string): number {
  const match = /^(\d+(?:\.\d+)?) ?(?:([kmg])(ib|b)?|b)?$/.exec(text.toLowerCase());
  if (!match || Number(match[1]) === 0) throw new UsageError(`"${text}" is not a size such as 32MiB.`);
  const [, amount, prefix, suffix] = match;
  const power = prefix ? "kmg".indexOf(prefix) + 1 : 0;
  return Math.floor(Number(amount) * (suffix === "b" ? 1000 : 1024) ** power);
}

export function formatMib(bytes: number): string {
  return `${(bytes / MIB).toLocaleString("en-US", { maximumFractionDigits: bytes < 10 * MIB ? 1 : 0 })} MiB`;
}

/** Lends a new folder, and removes it afterwards, on Ctrl-C too: it may hold gigabytes. */
export async function withTemporaryFolder<Result>(
  use: (folder: string) => Promise<Result>,
  parent: string = tmpdir(),
): Promise<Result> {
  const folder = mkdtempSync(join(parent, "spillway-bench-"));
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  const removeAndResignal = (signal: NodeJS.Signals): void => {
    remove();
    // The listener is gone by now, so this ends the process without waiting for native threads.
    process.kill(process.pid, signal);
  };
  process.once("SIGINT", removeAndResignal).once("SIGTERM", removeAndResignal);
  try {
    return await use(folder);
  } finally {
    process.off("SIGINT", removeAndResignal).off("SIGTERM", removeAndResignal);
    remove();
  }
}

/** Lends a connection to a new in-memory database, and closes both afterwards. */
export async function withDuckDb<Result>(
  use: (connection: DuckDBConnection) => Promise<Result>,
  settings: Record<string, string> = {},
): Promise<Result> {
  // Not imported above, since a trial of Spillway must not load DuckDB.
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const instance = await DuckDBInstance.create(":memory:", settings);
  const connection = await instance.connect();
  try {
    return await use(connection);
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

export function sqlString(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
