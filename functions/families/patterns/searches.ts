// The operations that search strings for a pattern.

import { type Kernels, kernelsOf } from "../../../generated/families/patterns-kernels.ts";
import { SPAN_LENGTH, WRITE_SLACK } from "../../../kernels/layout/batch.ts";
import {
  FAULT_MALFORMED,
  STATE_FAULTS,
  STATE_HAS_FAULTS,
  STATE_HEAP_END,
  STATE_HEAP_IS_FULL,
  STATE_HEAP_NEXT,
} from "../../../kernels/layout/vectors.ts";
import { readText } from "../../by-row.ts";
import type { Call } from "../../expression.ts";
import { knownValue } from "../../fold.ts";
import { defineOperation, type Invocation, type Operation } from "../../operation.ts";
import { constantText } from "../../scalar/inputs.ts";
import type { Speller, Spelling } from "../../spark-spelling.ts";
import { dfaOf, programBytes, programOf } from "./automata.ts";
import {
  ANYWHERE,
  BadPattern,
  MOST_PARTS,
  mayBeEmpty,
  nodesIn,
  type PatternDialect,
  type PatternNode,
  parsePattern,
  TEXT_END,
  TEXT_START,
  type Tree,
} from "./syntax.ts";

/** How a call reads its pattern, and what it does with it. */
export interface Search {
  readonly dialect: PatternDialect;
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

// A pattern in Java's syntax, for Spark. It is written from our tree, so classes and cases are ours.

/** For each side of kernels/families/patterns/layout.ts, that it lies before a place, and that it lies after. */
const BEFORE = ["\\A", "(?<=\\n)", "(?<=\\w)", "(?<=[^\\w\\n])"];
const AFTER = ["\\z", "(?=\\n)", "(?=\\w)", "(?=[^\\w\\n])"];
/** Java would also start between the halves of a surrogate pair. */
const AT_CODE_POINT = "(?![\\x{dc00}-\\x{dfff}])";
const MOST_ROUNDS = 16;

function hasGroup(node: PatternNode): boolean {
  return node.kind === "group" || nodesIn(node).some(hasGroup);
}

/**
 * Java takes stack for each round of anything but a set, ends a loop at a round that is empty, and may keep what a group
 * took in a round that it gave up.
 */
function isAlikeInJava(node: PatternNode, keepsGroups: boolean): boolean {
  const isLoop = node.kind === "repeat" && node.most > 1 && node.body.kind !== "set";
  if (isLoop && (node.most > MOST_ROUNDS || mayBeEmpty(node.body) || (keepsGroups && hasGroup(node))))
    return false;
  return nodesIn(node).every((part) => isAlikeInJava(part, keepsGroups));
}

function inJava(node: PatternNode): string {
  const point = (code: number): string => `\\x{${code.toString(16)}}`;
  switch (node.kind) {
    case "set": {
      const ranges = node.set.map((bound, place) =>
        place % 2 === 0 ? point(bound) : `-${point(bound - 1)}`,
      );
      return ranges.length > 0 ? `[${ranges.join("")}]` : "(?!)";
    }
    case "place": {
      if (node === ANYWHERE) return "";
      if (node === TEXT_START || node === TEXT_END) return node === TEXT_START ? BEFORE[0] : AFTER[0];
      const pairs = BEFORE.flatMap((before) => AFTER.map((after) => before + after));
      return `(?:${pairs.filter((_, bit) => (node.sides >> bit) & 1).join("|")})`;
    }
    case "group":
      return `(${inJava(node.body)})`;
    case "repeat": {
      const body = node.body.kind === "set" ? inJava(node.body) : `(?:${inJava(node.body)})`;
      return `${body}{${node.least},${node.most === Infinity ? "" : node.most}}${node.isGreedy ? "" : "?"}`;
    }
    default:
      return `(?:${node.parts.map(inJava).join(node.kind === "choice" ? "|" : "")})`;
  }
}

/** Makes the spelling of a search with a constant pattern, given in Java's syntax. */
function searchInSpark(
  write: (
    pattern: string,
    call: Call & { readonly detail: Search },
    spark: Speller,
    tree: Tree,
  ) => string | undefined,
  findsAll = (_: Search): boolean => false,
): Spelling<Search> {
  return (call, spark) => {
    const [known, search] = [constantText(call.inputs[1]), call.detail];
    if (known === undefined) return undefined;
    const tree = parsePattern(known, search.dialect, search.flags);
    // After a match, Java may find an empty one in the same place.
    if (!isAlikeInJava(tree.root, search.groups > 1) || (findsAll(search) && mayBeEmpty(tree.root)))
      return undefined;
    const pattern = inJava(tree.root);
    return write(search.isWhole ? `\\A${pattern}\\z` : AT_CODE_POINT + pattern, call, spark, tree);
  };
}

const matchesInSpark = searchInSpark(
  (pattern, _, { inputs, text }) => `rlike(${inputs[0]}, ${text(pattern)})`,
);

const extractInSpark = searchInSpark((pattern, { detail: { groups, letters } }, { inputs, text }, tree) =>
  groups < 1 || groups > tree.groups + 1 || letters.includes("k")
    ? undefined
    : `regexp_extract(${inputs[0]}, ${text(pattern)}, ${groups - 1})`,
);

/** Spark has an empty string for a group that took no part, so it must be one that always does. */
const extractAllInSpark = searchInSpark(
  (pattern, call, { inputs, text }, { root }) => {
    const group = call.inputs.length > 2 && knownValue(call.inputs[2]);
    const always = root.kind === "sequence" ? root.parts : [root];
    const takesPart = group === 0 || always.some((part) => part.kind === "group" && part.number === group);
    return takesPart ? `regexp_extract_all(${inputs[0]}, ${text(pattern)}, ${group})` : undefined;
  },
  () => true,
);

const splitInSpark = searchInSpark(
  (pattern, _, { inputs, text }) => `split(${inputs[0]}, ${text(pattern)})`,
  () => true,
);

const isGlobal = ({ letters }: Search): boolean => letters.includes("g");

/** Spark replaces every match. For the first alone, two groups take what is before it and the match itself. */
const replaceInSpark = searchInSpark((pattern, call, { inputs, text }) => {
  const [whole, shift] = isGlobal(call.detail) ? [pattern, 0] : [`(?s)\\A(.*?)(${pattern})`, 2];
  const replacement = constantText(call.inputs[2])?.replaceAll(/\\(\d)|\\?(.)/gsu, (_, group, plain) =>
    group ? `$${Number(group) + shift}` : `\\${plain}`,
  );
  return replacement === undefined
    ? undefined
    : `regexp_replace(${inputs[0]}, ${text(whole)}, ${text((shift ? "$1" : "") + replacement)})`;
}, isGlobal);

// Running a search, with a pattern that is constant or that varies by row.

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
