// Widths of text on a terminal. string-width is slow to load, so what needs this file is imported only when it is used.

import stringWidth from "string-width";

export const ELLIPSIS = "…";

/** The columns that printable text takes on a terminal. */
export function widthOf(text: string): number {
  return stringWidth(text);
}

export function widestOf(texts: readonly string[]): number {
  return texts.reduce((widest, text) => Math.max(widest, widthOf(text)), 0);
}

function cut(text: string, width: number): string {
  let kept = "";
  let room = width - widthOf(ELLIPSIS);
  for (const { segment } of new Intl.Segmenter().segment(text)) {
    room -= widthOf(segment);
    if (room < 0) break;
    kept += segment;
  }
  return kept + ELLIPSIS;
}

/** Cuts printable text, between whole characters, or pads it to just this width. */
export function fit(text: string, width: number, side: "left" | "right" = "left"): string {
  const shown = widthOf(text) > width ? cut(text, width) : text;
  const padding = " ".repeat(Math.max(width - widthOf(shown), 0));
  return side === "left" ? shown + padding : padding + shown;
}
