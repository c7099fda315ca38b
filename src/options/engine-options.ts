import { SpillwayError } from "../../errors/spillway-error.ts";
import { isWebAddress } from "../../io/addresses.ts";
import { isCredentials, isRegion, type S3Options, toEndpoint } from "../../io/s3/options.ts";
import { LARGEST_LIMIT } from "../../memory/shared-memory.ts";
import type { SpillCompression, SpillSettings } from "../../spill/spill-space.ts";
import { type ByteSize, toBytes } from "./byte-size.ts";
import { checkChoice, checkCount, checkOptions, invalid, toLocation, toPath } from "./check.ts";
import { defaultLimit, defaultThreads } from "./engine-defaults.ts";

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
