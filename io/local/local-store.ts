import { importLazily } from "../../runtime/import-lazily.ts";
import type { Store } from "../store.ts";
import { findFiles } from "./find-files.ts";
import { LocalFile } from "./local-file.ts";

function loadDrafts(): Promise<typeof import("./drafts.ts")> {
  return importLazily(() => import("./drafts.ts"));
}

export const localStore: Store = {
  isLocal: () => true,
  find: (scope, pattern, pick, guard) => scope.track(() => findFiles(pattern, pick, scope.signal, guard)),
  open: (scope, path) => LocalFile.open(scope, path),
  create: async (context, path) => (await loadDrafts()).draftFile(context, path),
  createFolder: async ({ scope }, plan) => (await loadDrafts()).draftFolder(scope, plan),
};
