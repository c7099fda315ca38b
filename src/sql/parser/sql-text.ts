import { SpillwayError } from "../../../errors/spillway-error.ts";
import { hideSecrets, masked } from "../../../io/addresses.ts";

/** A longer line is shown only around the place. */
const SHOWN_CHARACTERS = 72;
/** Enough UTF-16 units for more characters than are shown. */
const SHOWN_UNITS = 2 * SHOWN_CHARACTERS + 2;

/** No reader takes these, but the refusal quotes them. */
const HEADERS = /(\bheaders\s*(?:=>|:?=)\s*(?:map\s*)?\{)([^}]*)/gi;

/** A statement as the user wrote it. Places in it are offsets in the string. */
export class SqlText {
  readonly text: string;
  #shown: string | undefined;

  constructor(text: string) {
    this.text = text;
  }

  /** What errors, plans and names quote: the text, with stars for what may be secret. */
  get shown(): string {
    this.#shown ??= hideSecrets(this.text).replaceAll(HEADERS, (_, name, value) => name + masked(value));
    return this.#shown;
  }

  /** The line with the place in it, and a caret under that. */
  show(at: number): string {
    const text = this.shown;
    let line = 1;
    let lineStart = 0;
    for (let index = 0; index < at; index++) {
      if (text[index] !== "\n" && text[index] !== "\r") continue;
      if (text[index] === "\r" || text[index - 1] !== "\r") line++;
      lineStart = index + 1;
    }
    const [rest] = text.slice(at, at + SHOWN_UNITS).split(/[\r\n]/, 1);
    const [before, after] = [text.slice(Math.max(lineStart, at - SHOWN_UNITS), at), rest].map((part) => [
      ...part.replaceAll(/[\p{Cc}\ufeff]/gu, " "),
    ]);
    const head = `line ${line}: ${before.length > SHOWN_CHARACTERS ? "…" : ""}${before.slice(-SHOWN_CHARACTERS).join("")}`;
    const tail = after.slice(0, SHOWN_CHARACTERS).join("") + (after.length > SHOWN_CHARACTERS ? "…" : "");
    return `${head}${tail}\n${" ".repeat([...head].length)}^`;
  }

  error(at: number, problem: string): SpillwayError {
    return new SpillwayError("INVALID_QUERY", `${hideSecrets(problem)}\n${this.show(at)}`);
  }

  unsupported(at: number, feature: string, remedy = ""): SpillwayError {
    return this.error(at, `${feature} is not supported.${remedy && ` ${remedy}`}`);
  }
}
