import { type Kernels, kernelsOf } from "../../../generated/families/patterns-kernels.ts";
import { WRITE_SLACK } from "../../../kernels/layout/batch.ts";
import { SPAN_LENGTH } from "../../../kernels/layout/cells.ts";
import {
  FAULT_MALFORMED,
  STATE_FAULTS,
  STATE_HAS_FAULTS,
  STATE_HEAP_END,
  STATE_HEAP_IS_FULL,
  STATE_HEAP_NEXT,
} from "../../../kernels/layout/vectors.ts";
import { readText } from "../../by-row.ts";
import { defineOperation, type Invocation, type Operation } from "../../operation.ts";
import type { Spelling } from "../../spark-spelling.ts";
import { dfaOf } from "./dfa.ts";
import { programBytes, programOf } from "./program.ts";
import { extractAllInSpark, extractInSpark, matchesInSpark, replaceInSpark, splitInSpark } from "./spark.ts";
import { BadPattern, type Dialect, MOST_PARTS, parsePattern, TEXT_END, TEXT_START } from "./syntax.ts";

/** How a call reads its pattern, and what it does with it. */
export interface Search {
  readonly dialect: Dialect;
  /** As in `(?is)`. */
  readonly flags: string;
  readonly isWhole: boolean;
  /** How many to keep if the pattern has them, from the whole match on. */
  readonly groups: number;
  /** DuckDB's options. */
  readonly letters: string;
  /** The error for a row that takes too many steps. */
  readonly refusal: string;
}

export interface Compiled {
  readonly bytes: Uint8Array;
  /** How many the pattern has, beside the whole match. */
  readonly groups: number;
}

/** Throws `BadPattern`. */
export function compilePattern(
  text: string,
  { dialect, flags, isWhole, groups: kept }: Search,
  wantsDfa = true,
): Compiled {
  const { root, groups } = parsePattern(text, dialect, flags);
  const program = programOf(
    isWhole ? { kind: "sequence", parts: [TEXT_START, root, TEXT_END] } : root,
    Math.min(kept, groups + 1),
  );
  return { bytes: programBytes(program, wantsDfa ? dfaOf(program) : undefined), groups };
}

/** A pattern from a column gets a DFA once it has searched this much text. */
const BYTES_FOR_DFA = 8192;
const MOST_CACHED_BYTES = 1 << 20;
/** What the runtime takes to keep an entry. */
const ENTRY_BYTES = 256;

/** The patterns that rows have had lately, on this thread. `bytes` is unset for a bad one. */
const cache = new Map<string, { bytes: Uint8Array | undefined; searched: number }>();
let cachedBytes = 0;

function compileForRows(text: string, search: Search, searched: number): Uint8Array | undefined {
  const key = `${search.dialect} ${search.flags} ${search.isWhole} ${search.groups} ${text}`;
  const known = cache.get(key);
  const entry = known ?? { bytes: undefined, searched: 0 };
  const earnsDfa = entry.searched < BYTES_FOR_DFA && entry.searched + searched >= BYTES_FOR_DFA;
  entry.searched += searched;
  if (known && !earnsDfa) return entry.bytes;
  try {
    entry.bytes = compilePattern(text, search, earnsDfa).bytes;
  } catch (thrown) {
    if (!(thrown instanceof BadPattern)) throw thrown;
  }
  cachedBytes += ENTRY_BYTES + key.length + (entry.bytes?.length ?? 0);
  cache.set(key, entry);
  if (cachedBytes > MOST_CACHED_BYTES) {
    cache.clear();
    cachedBytes = 0;
  }
  return entry.bytes;
}

/** Runs a kernel on the rows from `row` up to `end`. */
type Run = (kernels: Kernels, invocation: Invocation<Search>, row: number, end: number) => void;

/** Each row's pattern is put at the heap's end while it is used. */
function runByRow(given: Invocation<Search>, run: Run): void {
  // A constant that shares a vector is repeated in it whenever its address is read.
  const invocation = { ...given, inputs: given.inputs.map((input) => ({ ...input })) };
  const { machine, state, to, inputs, detail, rows } = invocation;
  const kernels = kernelsOf(machine);
  const memory = Buffer.from(machine.view.buffer);
  const heapEnd = machine.getU32(state + STATE_HEAP_END);
  const lengthAt = (input: number, row: number): number =>
    machine.getU32(inputs[input].values + row * inputs[input].width + SPAN_LENGTH);
  let current: Uint8Array | undefined;
  memory.fill(0, to.values, to.values + rows * to.width);
  for (let row = 0; row < rows && machine.getU32(state + STATE_HEAP_IS_FULL) === 0; row++) {
    if (inputs.some(({ validity }) => validity !== 0 && memory[validity + row] === 0)) continue;
    const bytes =
      lengthAt(1, row) > 3 * MOST_PARTS
        ? undefined
        : compileForRows(
            readText(memory, inputs[1].values + row * inputs[1].width, inputs[1].form),
            detail,
            lengthAt(0, row),
          );
    if (bytes === undefined) {
      memory[state + STATE_FAULTS + row] = FAULT_MALFORMED;
      machine.setU32(state + STATE_HAS_FAULTS, 1);
      continue;
    }
    if (bytes !== current) {
      const address = heapEnd - bytes.length;
      if (address < machine.getU32(state + STATE_HEAP_NEXT) + WRITE_SLACK) {
        machine.setU32(state + STATE_HEAP_IS_FULL, 1);
        return;
      }
      memory.set(bytes, address);
      machine.setU32(state + STATE_HEAP_END, address);
      if (!kernels.usePattern(state, address)) return;
      current = bytes;
    }
    run(kernels, invocation, row, row + 1);
  }
}

/** Its inputs are a text, a pattern and perhaps more. If the pattern is a constant, its data is that, compiled. */
function defineSearch(name: string, spark: Spelling<Search> | undefined, run: Run): Operation<Search> {
  return defineOperation<Search>({
    name,
    spark,
    usesHeap: true,
    run(invocation) {
      const { machine, state, data, rows } = invocation;
      const kernels = kernelsOf(machine);
      const heapEnd = machine.getU32(state + STATE_HEAP_END);
      if (data === 0) runByRow(invocation, run);
      else if (kernels.usePattern(state, data)) run(kernels, invocation, 0, rows);
      machine.setU32(state + STATE_HEAP_END, heapEnd);
    },
  });
}

export const MATCHES = defineSearch(
  "regexp_matches",
  matchesInSpark,
  (kernels, { to, inputs: [text] }, row, end) =>
    kernels.testRows(to.values, text.values, text.validity, row, end),
);

/** It gives the last group that it keeps. */
export const EXTRACT = defineSearch(
  "regexp_extract",
  extractInSpark,
  (kernels, { to, inputs: [text], detail }, row, end) =>
    kernels.extractGroup(
      to.values,
      text.values,
      text.validity,
      detail.groups - 1,
      detail.letters.includes("k"),
      row,
      end,
    ),
);

export const EXTRACT_STRUCT = defineSearch(
  "regexp_extract_struct",
  undefined,
  (kernels, { state, to, inputs: [text] }, row, end) =>
    kernels.extractStruct(state, to.values, text.values, text.validity, row, end),
);

export const EXTRACT_ALL = defineSearch(
  "regexp_extract_all",
  extractAllInSpark,
  (kernels, { state, to, inputs: [text, , group] }, row, end) =>
    kernels.extractAll(state, to.values, text.values, text.validity, group?.values ?? 0, row, end),
);

export const SPLIT = defineSearch(
  "regexp_split_to_array",
  splitInSpark,
  (kernels, { state, to, inputs: [text] }, row, end) =>
    kernels.splitRows(state, to.values, text.values, text.validity, row, end),
);

export const REPLACE = defineSearch(
  "regexp_replace",
  replaceInSpark,
  (kernels, { state, to, inputs: [text, , replacement], detail }, row, end) =>
    kernels.replaceRows(
      state,
      to.values,
      text.values,
      text.validity,
      replacement.values,
      detail.letters.includes("g"),
      row,
      end,
    ),
);
