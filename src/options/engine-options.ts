// The options of an engine, their checks, and the defaults that fit the machine or the container.

import { readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { isWebAddress } from "../../io/addresses.ts";
import { isCredentials, isRegion, type S3Options, toEndpoint } from "../../io/s3/options.ts";
import { LARGEST_LIMIT } from "../../memory/shared-memory.ts";
import { MiB } from "../../memory/sizes.ts";
import type { SpillCompression, SpillSettings } from "../../spill/spill-space.ts";
import { checkChoice, checkCount, checkOptions, invalid, toLocation, toPath } from "./check.ts";

// What lies outside the pool, as docs/memory.md gives it.
/** Node and the engine's code, with the SQL parser and a writer. */
const PROCESS_BYTES = 96 * MiB;
/** For the caller's program and its garbage. A query runs without workers, so they never take from this. */
const CALLER_BYTES = 48 * MiB;
/** With zstd. */
const WORKER_BYTES = 18 * MiB;
/** Below this, ordinary files would be refused, which is worse than to risk the container. */
const LEAST_LIMIT = 8 * MiB;
/** Each thread works on a chunk of its own, so more threads than this allows would only shorten the runs. */
const LIMIT_PER_THREAD = 8 * MiB;
/** The part of the memory that is left which workers may fill. */
const WORKERS_PART = 3 / 4;

/** Lambda's limit shows in no cgroup. */
function availableMemory(): number {
  const lambda = Number(process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE) * MiB;
  return Math.min(...[totalmem(), process.constrainedMemory(), lambda].filter((bytes) => bytes > 0));
}

function cgroupWords(file: string): string[] {
  try {
    return readFileSync(`/sys/fs/cgroup/${file}`, "utf8").trim().split(" ");
  } catch {
    // Another system, or the other version of cgroups.
    return [];
  }
}

/** Node 20 counts the host's cores, whatever the container's quota. */
function availableCores(): number {
  const [quota, period] = ["cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]
    .flatMap(cgroupWords)
    .map(Number);
  return Math.min(availableParallelism(), quota > 0 ? Math.ceil(quota / period) : Infinity);
}

/** A quarter of the memory, but no more than half of what the process and the caller's `threads` leave. */
function defaultLimit(threads: number): number {
  const memory = availableMemory();
  const left = memory - PROCESS_BYTES - threads * WORKER_BYTES;
  return Math.floor(Math.min(memory / 4, Math.max(left / 2, LEAST_LIMIT)));
}

function defaultThreads(memoryLimit: number): number {
  const left = Math.max(availableMemory() - PROCESS_BYTES - CALLER_BYTES - memoryLimit, 0);
  const fitting = Math.floor((left * WORKERS_PART) / WORKER_BYTES);
  return Math.min(availableCores(), Math.ceil(memoryLimit / LIMIT_PER_THREAD), fitting);
}

// The options.

/** Bytes, or text such as `"64MiB"` or `"64m"` (in 1024s) and `"1.5GB"` (in 1000s). */
type ByteSize = number | string;

const PREFIXES = "kmgt";
const SIZE = /^\s*(?<amount>\d+(?:\.\d+)?|\.\d+)\s*(?:b|(?<prefix>[kmgt])(?<suffix>ib?|b)?)?\s*$/;

function parse(text: string): number {
  const groups = SIZE.exec(text.toLowerCase())?.groups;
  if (groups === undefined) return Number.NaN;
  const power = groups.prefix ? PREFIXES.indexOf(groups.prefix) + 1 : 0;
  return Number(groups.amount) * (groups.suffix === "b" ? 1000 : 1024) ** power;
}

function toBytes(what: string, size: unknown, least: number): number {
  const bytes = typeof size === "string" ? parse(size) : size;
  if (typeof bytes === "number" && bytes >= least) return Math.floor(bytes);
  throw invalid(what, 'a number of bytes, or a size such as "64MiB"', size);
}

export interface EngineOptions {
  /** Shared by the engine's queries. By default a quarter of the container's or machine's memory, or less in a small one. */
  readonly memoryLimit?: ByteSize;
  /** Worker threads; 0 runs everything on the calling thread. By default the cores, as far as memory allows. */
  readonly threads?: number;
  /** The folders and URL prefixes that SQL text may name. By default any local file and no URL; `[]` allows only registered tables. */
  readonly access?: readonly (string | URL)[];
  /** For `s3:` addresses. */
  readonly s3?: S3Options;
  readonly spill?: {
    /** By default the system's temporary folder, or if that is in RAM a writable `/var/tmp` on disk. */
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
  readonly s3: S3Options;
  readonly spill: SpillSettings;
  readonly access: readonly string[] | undefined;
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

function allowedPlaces(access: unknown): string[] | undefined {
  if (access === undefined) return undefined;
  if (!Array.isArray(access)) throw invalid("access", "a list of folders and URL prefixes", access);
  return Array.from(access, (entry) => {
    const place = toLocation("Each entry of access", entry);
    if (!isWebAddress(place) || /^\w+:\/\/$/.test(place)) return place;
    const url = URL.parse(place);
    if (url && url.href === url.origin + url.pathname) return place;
    throw invalid("An address in access", "a valid URL with no user, query or fragment", place);
  });
}

/** What is left out comes from the environment, once S3 is first used. */
function s3Settings(options: S3Options): S3Options {
  checkOptions("s3", options, ["endpoint", "region", "credentials", "forcePathStyle"]);
  const { endpoint, region, credentials, forcePathStyle } = options;
  checkChoice("s3.forcePathStyle", forcePathStyle, [true, false]);
  if (region !== undefined && !isRegion(region))
    throw invalid("s3.region", 'a name such as "eu-west-1"', region);
  if (credentials !== undefined && typeof credentials !== "function" && !isCredentials(credentials))
    throw new SpillwayError(
      "INVALID_QUERY",
      "s3.credentials must be { accessKeyId, secretAccessKey } as strings, or a function that gives that.",
    );
  return { ...options, endpoint: endpoint === undefined ? undefined : toEndpoint("s3.endpoint", endpoint) };
}

export function engineSettings(options: EngineOptions): EngineSettings {
  checkOptions("Engine", options, ["memoryLimit", "threads", "s3", "spill", "access"]);
  if (options.threads !== undefined) checkCount("threads", options.threads);
  const memoryLimit = Math.min(
    toBytes("memoryLimit", options.memoryLimit ?? defaultLimit(options.threads ?? 0), 1),
    LARGEST_LIMIT,
  );
  const { threads = defaultThreads(memoryLimit), spill = {} } = options;
  return {
    memoryLimit,
    threads,
    s3: s3Settings(options.s3 ?? {}),
    spill: spillSettings(spill),
    access: allowedPlaces(options.access),
  };
}
