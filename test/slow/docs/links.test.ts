import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PAGES } from "./blocks.ts";

const proseOf = (page) => readFileSync(page, "utf8").replaceAll(/^( *)```[\s\S]*?^\1```$/gm, "");

/** As GitHub makes them of the headings. */
function anchorsOf(page) {
  const headings = proseOf(page).match(/(?<=^#+ ).*/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test.each([...PAGES, "CHANGELOG.md"])("each link in %s leads to a file and a heading", (page) => {
  const links =
    proseOf(page)
      .replaceAll(/`.*?`/g, "")
      .match(/(?<=\]\()[^:)]+(?=\))/g) ?? [];
  const broken = links.filter((link) => {
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});
