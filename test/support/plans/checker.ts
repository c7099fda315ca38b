import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { RULES } from "../../../src/optimizer/optimize.ts";
import { asIfLarge, OPTIONAL_RULES, rulesWithout, watchedRules } from "../rules.ts";
import { Draws } from "./draw/draws.ts";
import { queries } from "./queries.ts";
import { drawSetting, Engines, QUICK_SETTING } from "./run/engines.ts";
import { openOracle } from "./run/oracle.ts";
import { shrink } from "./run/shrink.ts";
import { verbs } from "./verbs.ts";

/** Seeds share their tables in blocks of this many. */
export const SEEDS_PER_BLOCK = 100;
export const KINDS = ["verbs", "queries"];
/** One seed in so many has large tables and a tight limit. */
const SEEDS_PER_LARGE = 31;
/** Of the others, this share have a tight limit too. */
const PERCENT_TIGHT = 3;

export const kindOf = (seed) => (seed % 3 === 0 ? "verbs" : "queries");
export const isLarge = (seed) => seed % SEEDS_PER_LARGE === 0;
const adapterOf = (seed) => (seed % 2 === 0 ? asIfLarge : (rule) => rule);

function headingOf({ seed, way, setting, off }, { limitKiB }) {
  const parts = [
    `${limitKiB} KiB`,
    `${setting.threads} threads`,
    setting.shrinking && "shrinking",
    off && `without ${off.length > 1 ? "any optional rule" : `RULES[${RULES.indexOf(off[0])}]`}`,
  ];
  return `Seed ${seed} as ${way}: ${parts.filter(Boolean).join(", ")}`;
}

/** Checks the plan of any seed against DuckDB. Its tables and spills go in `folder`. */
export async function openChecker(folder) {
  const spillFolder = join(folder, "spills");
  mkdirSync(spillFolder, { recursive: true });
  const oracle = await openOracle(folder);
  const engines = new Engines(spillFolder, oracle.pathOf);
  const kinds = { verbs: verbs(oracle), queries: queries(oracle) };
  const written = new Map();

  async function tablesOf(kind, seed) {
    const block = Math.floor(seed / SEEDS_PER_BLOCK);
    if (written.get(kind)?.block !== block) {
      written.set(kind, { block, tables: kind.drawTables(new Draws(block, "tables")) });
      for (const table of written.get(kind).tables) await oracle.write(table);
    }
    return written.get(kind).tables.filter((table) => isLarge(seed) || !table.isLarge);
  }

  /** A kind gives no answer for a plan that has none, or that is too large. */
  async function drawAnswered(kind, draws, tables) {
    for (;;) {
      const plan = kind.draw(draws, tables);
      // Chance alone would leave a third of the plans without rows.
      const wantsRows = draws.chance(80);
      const answer = await kind.answerTo(plan, tables);
      if (answer && !(wantsRows && answer.rows?.length === 0)) return { plan, answer };
    }
  }

  /** `run` has the `way` and the `setting`, and may have rules that are `off`. */
  async function tryPlan(kind, { plan, answer }, run, extras) {
    const source = kind.sourceOf(plan, run);
    const outcome = await engines.run(source, {
      ...run.setting,
      rules: rulesWithout(run.off ?? []).map(adapterOf(run.seed)),
      ...extras,
    });
    return { plan, answer, run, source, outcome, fault: await kind.faultOf(plan, outcome, answer) };
  }

  async function describeFault(kind, found) {
    let smallest = found;
    const stillFails = async (plan) => {
      const answer = await kind.answerTo(plan);
      const trial = answer && (await tryPlan(kind, { plan, answer }, found.run));
      if (trial?.fault?.kind === found.fault.kind) smallest = trial;
      return smallest === trial;
    };
    // Each try at a hang would take as long again.
    if (found.fault.kind !== "hang") await shrink(found.plan, kind.simpler, stillFails);
    const { plan, answer, run, source, outcome, fault } = smallest;
    return [headingOf(run, outcome), fault.text, source, kind.noteOn(plan, answer)]
      .filter(Boolean)
      .join("\n");
  }

  async function* trialsOf(kind, drawn, { seed, setting, turnsRulesOff }) {
    const [way, ...otherWays] = kind.ways;
    const { rules, effective } = watchedRules(adapterOf(seed));
    const first = await tryPlan(kind, drawn, { seed, way, setting }, turnsRulesOff && { rules });
    yield first;
    // The other runs have much the same operators, so they can do without the tight limit.
    const quick = { seed, way, setting: QUICK_SETTING };
    for (const other of otherWays) yield tryPlan(kind, drawn, { ...quick, way: other });
    const eachOff = [...effective].map((rule) => [rule]);
    // With no rule at all, every join of the large tables is a cross product.
    for (const off of effective.size > 1 && !isLarge(seed) ? [...eachOff, OPTIONAL_RULES] : eachOff)
      yield tryPlan(kind, drawn, { ...quick, off }, { schema: first.outcome.schema });
  }

  /** The tables' files are those of the last seed that was drawn. */
  async function draw(seed, overrides = {}) {
    const kind = { ...kinds[kindOf(seed)], ...overrides };
    const draws = new Draws(seed, "plan");
    const tables = await tablesOf(kind, seed);
    const setting = isLarge(seed) || draws.chance(PERCENT_TIGHT) ? drawSetting(draws) : QUICK_SETTING;
    return { kind, tables, setting, drawn: await drawAnswered(kind, draws, tables) };
  }

  return {
    draw,
    pathOf: oracle.pathOf,

    /** Gives the plan's `answer`, the `outcomes` of its runs, and a `report` if the last of them is wrong. */
    async check(seed, { turnsRulesOff = false } = {}) {
      const { kind, tables, setting, drawn } = await draw(seed);
      engines.tables = tables.map(({ name }) => name);
      const result = { answer: drawn.answer, outcomes: [] };
      for await (const trial of trialsOf(kind, drawn, { seed, setting, turnsRulesOff })) {
        result.outcomes.push(trial.outcome);
        if (trial.fault) return { ...result, report: await describeFault(kind, trial) };
      }
      return result;
    },

    async close() {
      await engines.close();
      oracle.close();
    },
  };
}
