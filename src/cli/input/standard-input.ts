import { accessSync, constants, fstatSync, readFileSync, readSync } from "node:fs";
import { isatty } from "node:tty";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { isFileMagic } from "../../../formats/arrow/file-layout.ts";
import type { SourceOpener } from "../../../operators/scan/source.ts";
import type { SpillSpace } from "../../../spill/spill-space.ts";
import { dataSource, fileSource, type ReadOptions } from "../../read/sources.ts";
import { detectFormat, LONGEST_HEAD } from "./detect-format.ts";
import { Pipe } from "./pipe.ts";

export const STDIN_PATHS = ["/dev/stdin", "-"];
const LABEL = "standard input";
const STDIN = 0;

interface InputSettings {
  readonly options: ReadOptions;
  readonly isReadOnce: boolean;
  readonly holdsQuery: boolean;
}

/** Whether opening it anew gives the same bytes: a script may have read some already, and only Linux tells. */
function isUntouchedFile(): boolean {
  try {
    accessSync(STDIN_PATHS[0], constants.R_OK);
    return fstatSync(STDIN).isFile() && /^pos:\s*0$/m.test(readFileSync("/proc/self/fdinfo/0", "latin1"));
  } catch {
    return false;
  }
}

function whyUnreadable(): string | undefined {
  if (isatty(STDIN)) return "it is a terminal. Pipe data into it";
  // Node would pass either off as an empty stream.
  const kind = fstatSync(STDIN);
  if (kind.isDirectory()) return "it is a folder. Name its files in the query, as in 'folder/*.csv'";
  return kind.isBlockDevice() ? "it is a block device. Pipe it through cat" : undefined;
}

function headOfFile(): Buffer {
  const head = Buffer.alloc(LONGEST_HEAD);
  return head.subarray(0, readSync(STDIN, head, 0, head.length, 0));
}

/** Standard input as a table. It is left alone unless the query names it. */
export class StandardInput {
  isUsed = false;
  readonly #space: SpillSpace;
  readonly #settings: InputSettings;
  #pipe: Pipe | undefined;
  #onlyReading: AsyncIterable<Buffer> | undefined;

  constructor(space: SpillSpace, settings: InputSettings) {
    this.#space = space;
    this.#settings = settings;
  }

  /** @param written the query's own options, which come before the flags, unless for the format */
  source(written: ReadOptions = {}): SourceOpener {
    const flags = this.#settings.options;
    // It has no path.
    const { hivePartitioning: _, filename, ...given } = written;
    if (filename)
      throw new SpillwayError("INVALID_QUERY", `filename: ${LABEL} has no name. Leave that option out.`);
    const options = {
      ...flags,
      ...given,
      format: flags.format ?? given.format,
      schema: { ...flags.schema, ...given.schema },
    };
    let opener: Promise<SourceOpener> | undefined;
    return {
      label: LABEL,
      oneShot: this.#settings.isReadOnce ? this : undefined,
      open: async (scope, memo) => {
        this.isUsed = true;
        opener ??= this.#opener(options);
        return (await opener).open(scope, memo);
      },
    };
  }

  /** The readers know it by what they were given. */
  relabel(text: string): string {
    const path = this.#pipe?.path;
    const named = text.replaceAll(/the (?:text|bytes) given to engine\.from/g, LABEL);
    return path ? named.replaceAll(new RegExp(`${path}\\b`, "g"), LABEL) : named;
  }

  async close(): Promise<void> {
    await this.#pipe?.close();
  }

  async #opener(options: ReadOptions): Promise<SourceOpener> {
    const { isReadOnce, holdsQuery } = this.#settings;
    const { format: given } = options;
    const problem = holdsQuery ? "it holds the query. Give that as an argument" : whyUnreadable();
    if (problem) throw new SpillwayError("INVALID_INPUT", `Cannot read a table from ${LABEL}: ${problem}.`);
    if (!this.#pipe && isUntouchedFile())
      return fileSource({ spillSpace: this.#space, s3: {} }, STDIN_PATHS[0], {
        ...options,
        format: given ?? detectFormat(headOfFile(), options.skipRows),
      });

    this.#pipe ??= new Pipe(process.stdin, this.#space);
    const pipe = this.#pipe;
    const head = await pipe.head;
    const format = given ?? detectFormat(head, options.skipRows);
    // Parquet has its index at the end, and an Arrow file's batches need not fit in memory as a stream's must.
    if (format === "parquet" || (format === "arrow" && isFileMagic(head) && !isReadOnce))
      return fileSource({ spillSpace: this.#space, s3: {} }, await pipe.toFile(), { ...options, format });
    if (isReadOnce) this.#onlyReading ??= pipe.once();
    return dataSource({ spillSpace: this.#space }, this.#onlyReading ?? (() => pipe.fromStart()), {
      ...options,
      format,
    });
  }
}
