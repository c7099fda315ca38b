// Loaded on first use, as one file: many small ones would load slower.

export { draftFile } from "./draft-file.ts";
export { draftFolder } from "./draft-folder.ts";
