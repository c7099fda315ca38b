// The parts of a file's path. No file is looked at.

import { posix, sep } from "node:path";
import type { DataType } from "../../../columns/types.ts";
import { COUNT_SIZE, PRESENT } from "../../../kernels/layout/batch.ts";
import { defineByRow, RowFault, readBool, readText } from "../../by-row.ts";
import type { Expression } from "../../expression.ts";
import type { Binder, Operation, ScalarFunction } from "../../operation.ts";
import { callOf } from "../../operation.ts";
import { bindCall } from "../../registry.ts";
import { asText, signature } from "../../scalar/inputs.ts";
import { asCondition } from "../../types/coercion.ts";
import { literalOf } from "../../types/constants.ts";
import { STRING, STRINGS } from "../../types/exact-types.ts";
import { inPieces } from "./strings.ts";

const SEPARATORS = new Map([
  ["system", sep],
  ["forward_slash", "/"],
  ["backslash", "\\"],
]);

/** With a slash for each separator and none elsewhere, at the same places. Any other option means both slashes. */
function slashed(path: string, option: string): string {
  const separator = SEPARATORS.get(option);
  if (separator === "/") return path;
  return inPieces(path, (piece) => (separator ? piece.split("/").join("_") : piece).split("\\").join("/"));
}

const PARTS = defineByRow("parse_path", [readText, readText], () => (path, option) => {
  const parts = (): Iterable<RegExpExecArray> => slashed(path, option).matchAll(/^\/|[^/]+/g);
  let count = 0;
  for (const _ of parts()) count++;
  const list = Buffer.alloc(COUNT_SIZE + count * (1 + COUNT_SIZE) + Buffer.byteLength(path));
  let end = list.writeUInt32LE(count);
  for (const { 0: part, index } of parts()) {
    list[end] = PRESENT;
    const length = list.write(path.slice(index, index + part.length), end + 1 + COUNT_SIZE);
    end = list.writeUInt32LE(length, end + 1) + length;
  }
  return list.subarray(0, end);
});

const TOP_FOLDER = defineByRow(
  "parse_dirname",
  [readText, readText],
  () => (path, option) => path.slice(0, Math.max(slashed(path, option).indexOf("/") || 1, 0)),
);

const FOLDER = defineByRow("parse_dirpath", [readText, readText], () => (path, option) => {
  const last = slashed(path, option).lastIndexOf("/");
  return last === 0 && path.length === 1 ? path : path.slice(0, Math.max(last, 0));
});

const FILE_NAME = defineByRow(
  "parse_filename",
  [readText, readText, readBool],
  () => (path, option, isBare) => {
    const name = path.slice(slashed(path, option).lastIndexOf("/") + 1);
    return isBare && name.includes(".") ? name.slice(0, name.lastIndexOf(".")) : name;
  },
);

/** An option that is null is the default. */
function parsing(
  operation: Operation,
  type: DataType,
): (what: string, inputs: readonly Expression[]) => Expression {
  return (what, [path, option = literalOf(null), ...flags]) =>
    callOf(
      operation,
      type,
      [
        asText(what, path),
        bindCall("coalesce", [asText(what, option), literalOf("both_slash")]),
        ...flags.map((flag) => bindCall("coalesce", [asCondition(what, flag), literalOf(false)])),
      ],
      { template: `${operation.name}($0)` },
    );
}

const fileName: Binder = (what, [path, second = literalOf(null), third]) => {
  const isOption = third === undefined && second.type.kind === "string";
  return parsing(FILE_NAME, STRING)(
    what,
    isOption ? [path, second, literalOf(false)] : [path, third, second],
  );
};

/** The scheme and host of a URL, which `..` never leaves. */
const ORIGIN = /^[a-z][a-z\d+.-]*:\/\/[^/]*/i;

function normalized(path: string): string {
  const origin = ORIGIN.exec(path)?.[0] ?? "";
  return origin + posix.normalize(path.slice(origin.length) || (origin && "/"));
}

const JOIN = defineByRow<string[]>("path_join", [readText], () => (first, ...others) => {
  let joined = normalized(first);
  for (const path of others.filter(Boolean)) {
    const isAbsolute = path.startsWith("/") || ORIGIN.test(path);
    const next = normalized(isAbsolute ? path : `${joined}/${path}`);
    if (isAbsolute && !`${next}/`.startsWith(joined.replace(/\/?$/, "/"))) return RowFault.MALFORMED;
    joined = next;
  }
  return joined;
});

export const PATH_FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["parse_path"],
    arity: [1, 2],
    doc: "A list of a path's parts. Either slash separates them, unless it is given `'forward_slash'`, `'backslash'` or `'system'`.",
    bind: parsing(PARTS, STRINGS),
  },
  {
    names: ["parse_dirname"],
    arity: [1, 2],
    doc: "The first folder of a path. Separators are as in `parse_path`.",
    bind: parsing(TOP_FOLDER, STRING),
  },
  {
    names: ["parse_dirpath"],
    arity: [1, 2],
    doc: "What comes before a path's last separator.",
    bind: parsing(FOLDER, STRING),
  },
  {
    names: ["parse_filename"],
    arity: [1, 3],
    doc: "What comes after a path's last separator; with `true`, without its extension.",
    bind: fileName,
  },
  {
    names: ["path_join"],
    arity: [1, Infinity],
    doc: "Joins paths with `/`, and resolves `.` and `..`. An absolute one must lie inside those before it.",
    bind: signature(JOIN, [asText], STRING, { mayFail: true }),
  },
];
