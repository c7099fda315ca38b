/** What the plans so far came to. */
export class Tally {
  plans = 0;
  runs = 0;
  spilled = 0;
  empty = 0;
  errors = 0;
  /** Queries that nested loops had to judge, by what DuckDB did. */
  duckDb = { refused: 0, wrong: 0 };
  reports = [];

  add({ outcomes, answer, report }) {
    const [first] = outcomes;
    this.plans++;
    this.runs += outcomes.length;
    if (report) this.reports.push(report);
    else if (first.error) this.errors++;
    if (first.stats?.spillCount > 0) this.spilled++;
    if (first.rows?.length === 0) this.empty++;
    if (answer.duckDb) this.duckDb[answer.duckDb]++;
  }

  toString() {
    const share = (count) => `${Math.round((100 * count) / this.plans)}%`;
    return (
      `${this.plans} plans in ${this.runs} runs, ${this.reports.length} wrong. ${share(this.spilled)} spilled, ` +
      `${share(this.empty)} gave no rows, and ${share(this.errors)} ended in an error that DuckDB gives too. ` +
      `Nested loops judged ${this.duckDb.refused} that DuckDB refused, and ${this.duckDb.wrong} that it got wrong.`
    );
  }
}
