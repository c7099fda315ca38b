export interface CsvDialect {
  /** One ASCII character. */
  readonly delimiter: string;
  readonly header: boolean;
  /** Undefined escapes just what a spreadsheet would run. */
  readonly escapeFormulas: boolean | undefined;
  readonly bom: boolean;
}

export type Dialect = CsvDialect | "ndjson";
