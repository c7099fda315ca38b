// A pattern in Java's syntax, for Spark. It is written from our tree, so classes and cases are ours.

import type { Call } from "../../expression.ts";
import { knownValue } from "../../fold.ts";
import { constantText } from "../../scalar/inputs.ts";
import type { Speller, Spelling } from "../../spark-spelling.ts";
import type { Search } from "./searches.ts";
import { ANYWHERE, type Node, parsePattern, TEXT_END, TEXT_START, type Tree } from "./syntax.ts";

/** For each side of kernels/families/patterns/layout.ts, that it lies before a place, and that it lies after. */
const BEFORE = ["\\A", "(?<=\\n)", "(?<=\\w)", "(?<=[^\\w\\n])"];
const AFTER = ["\\z", "(?=\\n)", "(?=\\w)", "(?=[^\\w\\n])"];
/** Java would also start between the halves of a surrogate pair. */
const AT_CODE_POINT = "(?![\\x{dc00}-\\x{dfff}])";
const MOST_ROUNDS = 16;

function nodesIn(node: Node): readonly Node[] {
  return "parts" in node ? node.parts : "body" in node ? [node.body] : [];
}

function mayBeEmpty(node: Node): boolean {
  if (node.kind === "choice") return node.parts.some(mayBeEmpty);
  return (
    node.kind !== "set" && ((node.kind === "repeat" && node.least === 0) || nodesIn(node).every(mayBeEmpty))
  );
}

function hasGroup(node: Node): boolean {
  return node.kind === "group" || nodesIn(node).some(hasGroup);
}

/**
 * Java takes stack for each round of anything but a set, ends a loop at a round that is empty, and may keep what a group
 * took in a round that it gave up.
 */
function isAlikeInJava(node: Node, keepsGroups: boolean): boolean {
  const isLoop = node.kind === "repeat" && node.most > 1 && node.body.kind !== "set";
  if (isLoop && (node.most > MOST_ROUNDS || mayBeEmpty(node.body) || (keepsGroups && hasGroup(node))))
    return false;
  return nodesIn(node).every((part) => isAlikeInJava(part, keepsGroups));
}

function inJava(node: Node): string {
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

export const matchesInSpark = searchInSpark(
  (pattern, _, { inputs, text }) => `rlike(${inputs[0]}, ${text(pattern)})`,
);

export const extractInSpark = searchInSpark(
  (pattern, { detail: { groups, letters } }, { inputs, text }, tree) =>
    groups < 1 || groups > tree.groups + 1 || letters.includes("k")
      ? undefined
      : `regexp_extract(${inputs[0]}, ${text(pattern)}, ${groups - 1})`,
);

/** Spark has an empty string for a group that took no part, so it must be one that always does. */
export const extractAllInSpark = searchInSpark(
  (pattern, call, { inputs, text }, { root }) => {
    const group = call.inputs.length > 2 && knownValue(call.inputs[2]);
    const always = root.kind === "sequence" ? root.parts : [root];
    const takesPart = group === 0 || always.some((part) => part.kind === "group" && part.number === group);
    return takesPart ? `regexp_extract_all(${inputs[0]}, ${text(pattern)}, ${group})` : undefined;
  },
  () => true,
);

export const splitInSpark = searchInSpark(
  (pattern, _, { inputs, text }) => `split(${inputs[0]}, ${text(pattern)})`,
  () => true,
);

const isGlobal = ({ letters }: Search): boolean => letters.includes("g");

/** Spark replaces every match. For the first alone, two groups take what is before it and the match itself. */
export const replaceInSpark = searchInSpark((pattern, call, { inputs, text }) => {
  const [whole, shift] = isGlobal(call.detail) ? [pattern, 0] : [`(?s)\\A(.*?)(${pattern})`, 2];
  const replacement = constantText(call.inputs[2])?.replaceAll(/\\(\d)|\\?(.)/gsu, (_, group, plain) =>
    group ? `$${Number(group) + shift}` : `\\${plain}`,
  );
  return replacement === undefined
    ? undefined
    : `regexp_replace(${inputs[0]}, ${text(whole)}, ${text((shift ? "$1" : "") + replacement)})`;
}, isGlobal);
