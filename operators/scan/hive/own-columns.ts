import type { CsvSettings } from "../../../formats/csv/settings.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { surveyInputs } from "../csv/survey.ts";
import type { InputFiles, SourceOpener } from "../source.ts";
import { openTextInputs } from "../text/inputs.ts";

// Files of text are opened as one source, which does not say whose each column is.

/** The names of each file's own columns, by its path. */
export type OwnColumns = (scope: TaskScope, files: InputFiles) => Promise<Map<string, readonly string[]>>;

/** The files are looked at together, since one with no header has the names of the others. */
export function ownColumnsOfCsv(settings: CsvSettings): OwnColumns {
  return async (scope, files) => {
    const { parts } = await surveyInputs(
      await openTextInputs(scope, files, settings.encoding),
      settings,
      new Map(),
    );
    return new Map(parts.map(({ input, names }) => [input.label, names]));
  };
}

export function ownColumnsOfEach(openerOf: (path: string) => SourceOpener): OwnColumns {
  return async (scope, { paths }) => {
    const names = new Map<string, readonly string[]>();
    for (const path of paths) {
      const part = scope.openPart();
      const { columns } = await openerOf(path).open(part, {});
      names.set(
        path,
        columns.map(({ name }) => name),
      );
      await part.endPart();
    }
    return names;
  };
}
