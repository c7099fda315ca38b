import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const INTRODUCTION = `# Functions

These are the functions and operators of [SQL](sql.md), and of the builder's \`call()\`. A null argument gives a null, and
an aggregate passes over nulls, unless its line says otherwise. [Expressions](expressions.md) has the rules for types.
The build writes this page from the entries in \`functions/\`.
`;

function rowOf({ names, syntax, doc }) {
  const spellings = syntax ? [syntax, ...names.slice(1)] : names;
  const cells = [spellings.map((spelling) => `\`${spelling}\``).join(", "), doc];
  return `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |\n`;
}

/** Writes what is known of each family's entries before it is loaded. */
export function buildFunctionIndex(families) {
  const brief = ({ names, syntax, arity }) => [...arity, syntax ? 1 : 0, ...names];
  const index = Object.entries(families).map(([name, entries]) => [name, entries.map(brief)]);
  const type =
    "Record<string, [least: number, most: number | null, isOperator: number, ...names: string[]][] | undefined>";
  writeFileSync(
    "generated/function-index.ts",
    `export const LAZY_FUNCTIONS: ${type} = ${JSON.stringify(Object.fromEntries(index))};\n`,
  );
}

/** Writes docs/functions.md, with a table for each section of the registry. */
export async function buildFunctionList(options, families) {
  const outfile = "build/registry.js";
  await build({ ...options, entryPoints: ["functions/names.ts"], format: "esm", outfile });
  const { sectionsOf } = await import(pathToFileURL(resolve(outfile)));
  const tables = Object.entries(sectionsOf((name) => families[name]))
    .filter(([, entries]) => entries.length > 0)
    .map(([title, entries]) => {
      const rows = entries.filter(({ names }) => names.length > 0).map(rowOf);
      return `\n## ${title}\n\n| function | gives |\n|---|---|\n${rows.join("")}`;
    });
  mkdirSync("docs", { recursive: true });
  writeFileSync("docs/functions.md", INTRODUCTION + tables.join(""));
}
