import { readdirSync, readFileSync } from "node:fs";

export const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];

/** Every fenced block of the Markdown pages. */
export const BLOCKS = PAGES.flatMap((page) => {
  const markdown = readFileSync(page, "utf8");
  return [...markdown.matchAll(/^( *)```(.*)\n([\s\S]*?)^\1```$/gm)].map(
    ({ 2: language, 3: code, index }) => {
      const before = markdown.slice(0, index);
      const heading = before.match(/(?<=^#+ ).*/gm).at(-1);
      return { page, heading, language, code, place: `${page}:${before.split("\n").length}` };
    },
  );
});

export const blocksIn = (...languages) => BLOCKS.filter(({ language }) => languages.includes(language));

/** A shell block's commands, without their comments. */
export function commandsOf({ code }) {
  const lines = code.replaceAll("\\\n", "").split("\n");
  return lines.map((line) => line.replace(/(^|\s+)# .*/, "")).filter(Boolean);
}
