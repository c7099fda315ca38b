import { existsSync, readFileSync } from "node:fs";

/** The most memory that this process, with all its threads, has had resident. */
export function peakRssBytes(): number {
  // On Linux getrusage() can report the parent's peak, which survives exec. VmHWM starts afresh.
  return 1024 * (linuxCounter("status", "VmHWM") ?? process.resourceUsage().maxRSS);
}

/** All the bytes that this process has passed to write calls, where the system tells. */
export function writtenBytes(): number | undefined {
  return linuxCounter("io", "wchar");
}

/** The CPU time of the thread that runs the event loop, where the system tells, and else 0. */
export function callerCpuMs(): number {
  const path = `/proc/self/task/${process.pid}/schedstat`;
  return existsSync(path) ? Number.parseInt(readFileSync(path, "utf8"), 10) / 1e6 : 0;
}

function linuxCounter(file: string, name: string): number | undefined {
  const path = `/proc/self/${file}`;
  if (!existsSync(path)) return undefined;
  const match = new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(readFileSync(path, "utf8"));
  return match ? Number(match[1]) : undefined;
}
