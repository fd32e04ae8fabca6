// Each criterion against its check and the validator's finding, then the reports.

import { api } from "./api.js";
import { commentButton } from "./comments.js";
import { artifactCard } from "./design.js";
import { badge, choice, empty, h, keyed, who, whom, withCode } from "./dom.js";

const REPORTS = ["validation-report", "implementation-report", "verification"];

/** A criterion's run before the work and on the present tree, and its finding. @param {any} detail @param {any} criterion */
export const proofOf = (detail, { id, check }) => ({
  before: detail.before?.checks.find((it) => it.command === check),
  run: detail.evidence?.counts ? detail.evidence.checks.find((it) => it.id === id) : undefined,
  finding: detail.judgements.find((it) => it.id === id),
});

/** All that qualifies a green result. @param {any} detail */
export const cautions = ({ flags, verdict_is_stale, ignore, outputs }) => [
  verdict_is_stale && h("p.notice.warn", "The verdict is stale: the tree has changed since the validation."),
  flags.map((flag) => h("p.notice.warn", withCode(flag.text))),
  ignore.length > 0 && h("p.notice", `Not checked, unless planned: ${ignore.join(", ")}`),
  outputs.length > 0 && h("p.notice", `Output of the checks: ${outputs.join(", ")}`),
];

/** @param {string} when @param {{outcome: string, output: string}} run */
function outcomeLine(when, { outcome, output }) {
  const lastLine = output.trim().split("\n").pop();
  return h("p.meta", `${when}: ${outcome}`, lastLine && [", ", h("code", lastLine)]);
}

/** @param {any} detail @param {any} criterion */
export function beforeAndAfter(detail, criterion) {
  const { before, run } = proofOf(detail, criterion);
  return [before && outcomeLine("Before the work", before), run && outcomeLine("Now", run)];
}

/** @param {any} detail @param {any} criterion */
export function verdicts(detail, criterion) {
  const { run, finding } = proofOf(detail, criterion);
  const check = run
    ? badge(`check ${run.outcome}`, run.outcome === "passed" ? "good" : "bad")
    : badge(criterion.check ? "check not run" : "judged by the model only", detail.task.approved ? "warn" : "plain");
  return [
    criterion.guard && badge("guard"),
    check,
    finding && badge(finding.met ? "met" : "not met", finding.met ? "good" : "bad"),
  ];
}

/** Who wrote the findings. Another agent may hold the role by now. @param {any} detail */
function validatorOf({ events }) {
  const validation = events.findLast((event) => event.action === "submit_validation");
  return validation ? who(validation.actor) : "Validator";
}

/** @param {any} detail @param {any} criterion */
function criterionCard(detail, criterion) {
  const { run, finding } = proofOf(detail, criterion);
  const source = `Criterion ${criterion.id}`;
  const ran =
    run &&
    `Exit ${run.exit_code ?? "by signal"} after ${(run.duration_ms / 1000).toFixed(1)} s, run by ${whom(detail.evidence.caller)}`;
  return h(
    "section.card.criterion",
    h("header", h("h2", criterion.id), verdicts(detail, criterion), commentButton(source)),
    h(
      "div.prose",
      { "data-source": source },
      h("p.text", withCode(criterion.text)),
      criterion.check && h("pre.command", criterion.check),
      beforeAndAfter(detail, criterion),
      run &&
        (run.output.trim()
          ? h("details", { open: run.outcome !== "passed" }, h("summary.meta", ran), h("pre", run.output))
          : h("p.meta", ran)),
      finding && h("blockquote.text", h("b", `${validatorOf(detail)}: `), withCode(finding.evidence)),
    ),
  );
}

/** @param {import("./task.js").Context} context */
export function evidenceTab({ place, detail, query, body, go }) {
  const report = async ({ kind, version: newest }) => {
    const version = Number(query[kind]) || newest;
    const versions = Array.from({ length: newest }, (_, index) => [index ? newest - index : "", newest - index]);
    const switcher =
      newest > 1 && choice(`version-${kind}`, "Version", versions, query[kind] ?? "", (value) => go({ [kind]: value }));
    return artifactCard(await api("artifact", { ...place, kind, version }), switcher);
  };
  const { evidence, criteria } = detail;
  const reason = evidence?.hint
    ? `it changed ${evidence.changed.join(", ")}. ${evidence.hint}`
    : `it was of another tree. Run \`kahctl task verify ${detail.task.id}\`.`;
  // A validation report stays in the timeline when its verdict no longer holds.
  const reports = REPORTS.filter(
    (kind) => kind !== "validation-report" || detail.judgements.length > 0 || detail.task.state === "implementing",
  );
  return keyed(body, ["evidence", detail.events.length, detail.verdict_is_stale, query], async () => [
    evidence && !evidence.counts && h("p.notice.warn", withCode(`The newest run does not count: ${reason}`)),
    cautions(detail),
    criteria.length
      ? criteria.map((criterion) => criterionCard(detail, criterion))
      : empty("The criteria come with the design."),
    await Promise.all(reports.flatMap((kind) => detail.task.artifacts.filter((it) => it.kind === kind)).map(report)),
  ]);
}
