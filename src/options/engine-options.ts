import { LARGEST_LIMIT } from "../../memory/shared-memory.ts";
import type { SpillCompression, SpillSettings } from "../../spill/spill-space.ts";
import { type ByteSize, toBytes } from "./byte-size.ts";
import { checkChoice, checkCount, checkOptions, toPath } from "./check.ts";
import { defaultLimit, defaultThreads } from "./engine-defaults.ts";

export interface EngineOptions {
  /** Shared by the engine's queries. By default a quarter of the container's or machine's memory, or less in a small one. */
  readonly memoryLimit?: ByteSize;
  /** Worker threads; 0 runs everything on the calling thread. By default the cores, as far as memory allows. */
  readonly threads?: number;
  readonly spill?: {
    /** By default the system's temporary folder. */
    readonly directory?: string;
    /** By default `"auto"`. */
    readonly compression?: SpillCompression;
    /** The most spill bytes on disk at one time. By default there is no cap. */
    readonly limit?: ByteSize;
    /** Whether to validate offsets and UTF-8 when spills are read back. Checksums are always checked. */
    readonly validate?: boolean;
  };
}

export interface EngineSettings {
  readonly memoryLimit: number;
  readonly threads: number;
  readonly spill: SpillSettings;
}

function spillSettings(options: NonNullable<EngineOptions["spill"]>): SpillSettings {
  checkOptions("spill", options, ["directory", "compression", "limit", "validate"]);
  const { directory, compression = "auto", limit = Infinity, validate = false } = options;
  checkChoice("spill.compression", compression, ["auto", "none", "lz4", "zstd"]);
  checkChoice("spill.validate", validate, [true, false]);
  return {
    directory: directory === undefined ? undefined : toPath("spill.directory", directory),
    compression,
    limit: toBytes("spill.limit", limit, 0),
    validate,
  };
}

export function engineSettings(options: EngineOptions): EngineSettings {
  checkOptions("Engine", options, ["memoryLimit", "threads", "spill"]);
  if (options.threads !== undefined) checkCount("threads", options.threads);
  const memoryLimit = Math.min(
    toBytes("memoryLimit", options.memoryLimit ?? defaultLimit(options.threads ?? 0), 1),
    LARGEST_LIMIT,
  );
  const { threads = defaultThreads(memoryLimit), spill = {} } = options;
  return { memoryLimit, threads, spill: spillSettings(spill) };
}
