import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { relative, sep } from "node:path";

const { fstatSync } = fs;
const KINDS = {
  writev: "write",
  readv: "read",
  fstat: "stat",
  lstat: "stat",
  rm: "remove",
  rmdir: "remove",
  unlink: "remove",
};

export function systemError(code) {
  return Object.assign(new Error(`${code}: injected`), { code });
}

function methodsOf(object) {
  return Object.entries(Object.getOwnPropertyDescriptors(object))
    .filter(([name, { value, writable }]) => writable && typeof value === "function" && /^[a-z]/.test(name))
    .map(([name]) => name)
    .filter((name) => name !== "constructor" && name !== "getAsyncId");
}

/** The arguments of a read or write that moves at most `most(wanted)` bytes. */
function shortened([data, ...rest], most) {
  if (Array.isArray(data)) return [[data[0].subarray(0, most(data[0].length))], ...rest];
  const [offset = 0, length = data.length - offset, position = null, ...callback] = rest;
  return [data, offset, most(length), position, ...callback];
}

/**
 * Stands between this thread and every function of node:fs, for the files below `root`, until `restore()`.
 * `decide({ kind, area, path, isFolder })` is asked before each call, where `area` is the folder directly below `root`. It
 * gives nothing, `{ error }`, or `{ most }` to cut a read or a write short.
 */
export function interceptFileCalls(root, decide) {
  const openPaths = new Map();
  const originals = [];
  /** Node's own `rm` goes through node:fs again, and counts as one call. */
  const removing = new Set();

  function pathOf(file) {
    if (typeof file === "number") return openPaths.get(file);
    const isOurs = typeof file === "string" && file.startsWith(root + sep);
    return isOurs && ![...removing].some((path) => file.startsWith(path)) ? file : undefined;
  }

  function opened(file, path) {
    openPaths.set(file.fd ?? file, path);
    if (typeof file === "number") return file;
    for (const name of new Set([...methodsOf(Object.getPrototypeOf(file)), "close"])) {
      const method = file[name].bind(file);
      const call = intercepted(name, (_, ...rest) => method(...rest), true);
      file[name] = (...rest) => call(file.fd, ...rest);
    }
    return file;
  }

  function intercepted(name, original, givesPromise) {
    const plainName = name.replace(/Sync$/, "");
    const kind = KINDS[plainName] ?? plainName;
    return Object.assign((file, ...rest) => {
      const path = pathOf(file);
      if (path === undefined) return original(file, ...rest);
      const isFolder = typeof file === "number" && fstatSync(file).isDirectory();
      const { error, most } =
        decide({ kind, area: relative(root, path).split(sep)[0], path, isFolder }) ?? {};
      if (kind === "close") openPaths.delete(file);
      if (error === undefined) {
        if (name === "rm") {
          removing.add(path);
          return original(file, ...rest).finally(() => removing.delete(path));
        }
        const result = original(file, ...(most ? shortened(rest, most) : rest));
        if (kind !== "open") return result;
        return givesPromise ? result.then((handle) => opened(handle, path)) : opened(result, path);
      }
      // A close that fails has freed its descriptor all the same.
      if (givesPromise)
        return Promise.resolve(kind === "close" && original(file)).then(() => Promise.reject(error));
      const callback = rest.at(-1);
      if (typeof callback === "function")
        return kind === "close" ? original(file, () => callback(error)) : process.nextTick(callback, error);
      if (kind === "close") original(file);
      throw error;
    }, original);
  }

  for (const module of [fs, fs.promises]) {
    for (const name of methodsOf(module)) {
      originals.push([module, name, module[name]]);
      module[name] = intercepted(name, module[name], module === fs.promises);
    }
  }
  syncBuiltinESMExports();
  return {
    stillOpen: () => [...openPaths.values()],
    restore() {
      for (const [module, name, original] of originals) module[name] = original;
      syncBuiltinESMExports();
    },
  };
}
