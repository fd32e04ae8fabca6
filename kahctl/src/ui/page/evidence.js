// Each criterion against its check and the validator's finding, then the reports.

import { api } from "./api.js";
import { commentButton } from "./comments.js";
import { artifactCard } from "./design.js";
import { badge, choice, empty, h, keyed, who, withCode } from "./dom.js";

const REPORTS = ["validation-report", "implementation-report", "verification"];

/** A criterion's run on the present tree, and its finding. @param {any} detail @param {any} criterion */
export const proofOf = (detail, { id }) => ({
  run: detail.evidence?.counts ? detail.evidence.checks.find((it) => it.id === id) : undefined,
  finding: detail.judgements.find((it) => it.id === id),
});

/** @param {any} detail @param {any} criterion */
export function verdicts(detail, criterion) {
  const { run, finding } = proofOf(detail, criterion);
  const check = run ? badge(`check ${run.outcome}`, run.outcome === "passed" ? "good" : "bad") : badge(criterion.check ? "check not run" : "judged by the model only", detail.task.approved ? "warn" : "plain");
  return [check, finding && badge(finding.met ? "met" : "not met", finding.met ? "good" : "bad")];
}

/** @param {any} detail @param {any} criterion */
function criterionCard(detail, criterion) {
  const { run, finding } = proofOf(detail, criterion);
  const source = `Criterion ${criterion.id}`;
  const ran = run && `Exit ${run.exit_code ?? "by signal"} after ${(run.duration_ms / 1000).toFixed(1)} s, run by ${who(detail.evidence.caller).replace("You", "you")}`;
  return h(
    "section.card.criterion",
    h("header", h("h2", criterion.id), verdicts(detail, criterion), commentButton(source)),
    h(
      "div.prose",
      { "data-source": source },
      h("p.text", withCode(criterion.text)),
      criterion.check && h("pre.command", criterion.check),
      run && (run.output.trim() ? h("details", { open: run.outcome !== "passed" }, h("summary.meta", ran), h("pre", run.output)) : h("p.meta", ran)),
      finding && h("blockquote.text", h("b", "Claude: "), withCode(finding.evidence)),
    ),
  );
}

/** @param {import("./task.js").Context} context */
export function evidenceTab({ place, detail, query, body, go }) {
  const report = async ({ kind, version: newest }) => {
    const version = Number(query[kind]) || newest;
    const versions = Array.from({ length: newest }, (_, index) => [index ? newest - index : "", newest - index]);
    const switcher = newest > 1 && choice(`version-${kind}`, "Version", versions, query[kind] ?? "", (value) => go({ [kind]: value }));
    return artifactCard(await api("artifact", { ...place, kind, version }), switcher);
  };
  const { evidence, criteria } = detail;
  const stale = evidence && !evidence.counts && (evidence.changed.length ? `The newest run is void: it changed ${evidence.changed.join(", ")}.` : "The newest run was of another tree.");
  return keyed(body, ["evidence", detail.events.length, query], async () => [
    stale && h("p.notice.warn", withCode(`${stale} Run \`kahctl task verify\`.`)),
    criteria.length ? criteria.map((criterion) => criterionCard(detail, criterion)) : empty("The criteria come with the design."),
    await Promise.all(REPORTS.flatMap((kind) => detail.task.artifacts.filter((it) => it.kind === kind)).map(report)),
  ]);
}
