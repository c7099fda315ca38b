// A section is a stretch of a page that is read alongside what follows it: levels, the lengths of strings, or byte
// streams. A short one is pinned in the window. A long one is read from a file, a piece at a time: the Parquet file,
// or if the page is compressed, a spill file to which it is unpacked once.
import type { Extent } from "../../memory/free-list.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import type { Cursor, Section } from "./cursor.ts";
import { Codec } from "./enums.ts";
import { bytesInWindow, bytesLeft, moreScratch, pinBytes, skipBytes } from "./page-body.ts";

/** Most writers end a page, and give up on a dictionary, soon after it passes 1 MiB. */
export const USUAL_PAGE_BYTES = MiB + 64 * KiB;

/** An empty section where the body has been read to, which is likely to take `bytes`. */
export function startSection(cursor: Cursor, bytes: number, mostPinned = USUAL_PAGE_BYTES): Section {
  const { state, workspace } = cursor;
  const at = (place: Section["place"], next: number): Section => ({ place, next, end: next });
  if (bytes <= mostPinned || state.read + bytesLeft(cursor) <= cursor.windowEnd) return at("window", 0);
  if (state.codec === Codec.none) return at("file", state.input - bytesInWindow(cursor));
  if (workspace.spill === undefined) throw cursor.largePage();
  return at("spill", workspace.spill.size());
}

/** Moves past `bytes` of the body, and adds them to the section. */
export function extendSection(cursor: Cursor, section: Section, bytes: number): void {
  if (section.place === "window") {
    const address = pinBytes(cursor, bytes);
    section.next ||= address;
    section.end = address + bytes;
  } else {
    skipBytes(cursor, bytes, section.place === "spill" ? cursor.workspace.spill?.append : undefined);
    section.end += bytes;
  }
}

/** For a section that lies in a file. */
export function readSection(cursor: Cursor, { place }: Section, to: Uint8Array, position: number): void {
  const { file, spill } = cursor.workspace;
  if (place === "spill") spill?.read(to, position);
  else file.read(to, position);
}

/** At least its next `bytes`, or all that it has left. They may lie in the scratch. */
export function viewSection(cursor: Cursor, section: Section, bytes: number): Extent {
  const left = Math.max(section.end - section.next, 0);
  if (section.place === "window") return { address: section.next, size: left };
  const { address, size: room } = cursor.workspace.input;
  const size = Math.min(bytes, left);
  if (size > room) throw moreScratch(cursor, bytes - room);
  readSection(cursor, section, cursor.machine.bytes(address, size), section.next);
  return { address, size };
}
