import { MAX_COLUMNS } from "../../../columns/limits.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { addEvidence, type Conventions, type Evidence, NO_EVIDENCE } from "../../../formats/csv/evidence.ts";
import { detectLayout, errorInHead, type Layout } from "../../../formats/csv/layout.ts";
import { sampleEvidence } from "../../../formats/csv/sample.ts";
import type { CsvSettings } from "../../../formats/csv/settings.ts";
import { UndecodableText } from "../../../formats/text/errors.ts";
import { KiB } from "../../../memory/sizes.ts";
import { Pace } from "../../../runtime/turns.ts";
import { labelOf } from "../source.ts";
import type { TextInput } from "../text/inputs.ts";

const HEAD_BYTES = { first: 256 * KiB, later: 32 * KiB };

export interface CsvPart extends Layout {
  readonly input: TextInput;
}

/** What the heads of the inputs show. */
export interface Survey {
  /** The inputs that are not empty. */
  readonly parts: readonly CsvPart[];
  /** For each column, in the order that they first appear. */
  readonly evidence: Map<string, Evidence>;
  readonly conventions: Conventions;
}

export function addToColumn(evidence: Map<string, Evidence>, name: string, found: Evidence): void {
  evidence.set(name, addEvidence(evidence.get(name) ?? NO_EVIDENCE, found));
}

export async function surveyInputs(
  inputs: readonly TextInput[],
  settings: CsvSettings,
  typedNames: readonly string[],
): Promise<Survey> {
  const parts: CsvPart[] = [];
  const evidence = new Map<string, Evidence>();
  const knownNames = new Set(settings.columns ?? typedNames);
  const pace = new Pace();
  for (const input of inputs) {
    const head = {
      label: input.label,
      ...(await input.head(parts.length === 0 ? HEAD_BYTES.first : HEAD_BYTES.later)),
    };
    await pace.giveTurnIfOwed();
    const layout = detectLayout(head, settings, knownNames);
    if (layout === undefined) {
      if (head.isWhole) continue;
      const thrown = head.failure?.thrown;
      if (thrown instanceof UndecodableText) throw errorInHead(head, head.text.length, thrown.message);
      throw head.failure
        ? thrown
        : errorInHead(head, 0, "no row ends near its start. Check that it is delimited text.");
    }
    parts.push({ ...layout, input });
    await pace.giveTurnIfOwed();
    for (const [index, found] of sampleEvidence(head, layout, settings.dateStyle).entries()) {
      addToColumn(evidence, layout.names[index], found);
      knownNames.add(layout.names[index]);
    }
    if (evidence.size > MAX_COLUMNS) {
      throw new SpillwayError(
        "INVALID_INPUT",
        `Cannot read ${labelOf(inputs)}: they have more than ${MAX_COLUMNS} columns.`,
      );
    }
  }
  if (parts.length === 0) for (const name of knownNames) evidence.set(name, NO_EVIDENCE);
  const delimiters = parts.map(({ dialect }) => dialect.delimiter);
  const delimiter = delimiters.includes(";") ? ";" : (delimiters.find((other) => other !== ",") ?? ",");
  return { parts, evidence, conventions: { delimiter, dateStyle: settings.dateStyle } };
}
