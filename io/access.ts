// What SQL text may name. A refusal is the same whether or not the file exists, and repeats only what was asked for.
import { readlink, realpath } from "node:fs/promises";
import { dirname, isAbsolute, join, parse, sep } from "node:path";
import { unescape as decodeUrl } from "node:querystring";
import { SpillwayError } from "../errors/spillway-error.ts";
import { importLazily } from "../runtime/import-lazily.ts";
import { hideSecrets, isS3Address, isWebAddress } from "./addresses.ts";

/** As on Linux. */
const MOST_LINKS = 40;
/** No system has a longer one, and each of its names costs a call. */
const LONGEST_PATH = 32_767;
const SEPARATORS = sep === "/" ? "/" : /[\\/]/;

function isWithin(folder: string, path: string, separator: string = sep): boolean {
  return path === folder || path.startsWith(folder.endsWith(separator) ? folder : folder + separator);
}

/**
 * Where a path leads, or would if it existed. Unset for a circle of links.
 *
 * @param mayLeave whether the path's own `..` may lead out of a folder
 */
async function locate(path: string, mayLeave = (_: string): boolean => true): Promise<string | undefined> {
  let links = 0;
  async function walk(from: string, steps: string, isOfLink: boolean): Promise<string | undefined> {
    const { root } = parse(steps);
    let at: string | undefined = root || from;
    for (const name of steps.slice(root.length).split(SEPARATORS)) {
      if (name === ".." && !isOfLink && !mayLeave(at)) return undefined;
      const next: string = join(at, name);
      const target = await readlink(next).catch(() => undefined);
      if (target !== undefined && ++links > MOST_LINKS) return undefined;
      at = target === undefined ? next : await walk(dirname(next), target, true);
      if (at === undefined) break;
    }
    return at;
  }
  const walked = path.length <= LONGEST_PATH && (await walk(process.cwd(), path, false));
  return walked ? realpath(path).catch(() => walked) : undefined;
}

/** Whether a server might find a `..` in it. Some decode a path more than once, or part it at other marks. */
function mayClimb(path: string): boolean {
  const decoded = decodeUrl(decodeUrl(path));
  return /(^|[/\\])\.\.([/\\;?#\0]|\s*$)/.test(decoded) || /%(25)*(2e|2f|5c)/i.test(decoded);
}

function withLowerScheme(address: string): string {
  return address.replace(/^\w+/, (scheme) => scheme.toLowerCase());
}

/** Throws for a local folder that a search may not list, or a file that it may not give. */
export type Guard = (entry: { readonly path: string; readonly realPath: string }) => void;

export class Access {
  /** Unset for all of them. */
  readonly #folders: readonly string[] | undefined;
  readonly #prefixes: readonly string[];

  /** @param allowed paths, and addresses with no user and no query. By default it is any local file. */
  constructor(allowed?: readonly string[]) {
    const isAddress = (entry: string): boolean => isWebAddress(entry) || isS3Address(entry);
    this.#folders = allowed
      ?.filter((entry) => !isAddress(entry))
      .map((entry) => (isAbsolute(entry) ? entry : process.cwd() + sep + entry));
    this.#prefixes = (allowed ?? [])
      .filter(isAddress)
      .map((entry) => (isWebAddress(entry) && URL.parse(entry)?.href) || withLowerScheme(entry));
  }

  /** Throws unless all of these are allowed. Gives the check for what a search of them comes upon. */
  async admit(locations: Iterable<string>): Promise<Guard | undefined> {
    // A folder may be a link that is moved from one query to the next.
    const located = this.#folders && (await Promise.all(this.#folders.map((folder) => locate(folder))));
    const folders = located?.filter((folder) => folder !== undefined);
    for (const location of locations)
      if (!(await this.#allows(location, folders))) throw this.#refusal(hideSecrets(location));
    if (folders === undefined) return undefined;
    return ({ path, realPath }) => {
      if (!folders.some((folder) => isWithin(folder, realPath))) throw this.#refusal(path);
    };
  }

  checkRedirect(url: URL): void {
    if (!this.#allowsAddress(url.origin + url.pathname))
      throw this.#refusal(`the address at ${url.origin} that a server redirects to`);
  }

  async #allows(location: string, folders: readonly string[] | undefined): Promise<boolean> {
    if (isWebAddress(location)) {
      const url = URL.parse(location);
      return url !== null && this.#allowsAddress(url.origin + url.pathname);
    }
    if (isS3Address(location)) {
      const address = withLowerScheme(location);
      if (!this.#allowsAddress(address)) return false;
      if (!address.includes("{")) return true;
      const { expandChoices } = await importLazily(() => import("./glob.ts"));
      return expandChoices(address).every((choice) => this.#allowsAddress(choice));
    }
    if (folders === undefined) return true;
    const isAllowed = (path: string): boolean => folders.some((folder) => isWithin(folder, path));
    // Coming back out of any other folder would show that it exists.
    const isKnown = (path: string): boolean =>
      isAllowed(path) || [...folders, process.cwd()].some((folder) => isWithin(path, folder));
    const path = await locate(location, isKnown);
    return path !== undefined && isAllowed(path);
  }

  #allowsAddress(address: string): boolean {
    return this.#prefixes.some(
      (prefix) => isWithin(prefix, address, "/") && !mayClimb(address.slice(prefix.length)),
    );
  }

  #refusal(what: string): SpillwayError {
    const reason = this.#folders
      ? "it is outside what the engine's option access allows"
      : "by default it names only local files. Add a prefix of the address to the engine's option access";
    return new SpillwayError("INVALID_QUERY", `SQL may not read ${what}: ${reason}.`);
  }
}
