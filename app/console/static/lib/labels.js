import { count } from "./format.js";
import { icon } from "./icons.js";
import { badge } from "./ui.js";

const CLASSES = {
  "secret.credential": ["Credential", "bad"],
  "pii.financial": ["Financial data", "warn"],
  "pii.government_id": ["Government id", "warn"],
  "pii.contact": ["Contact details", "info"],
  binary: ["Binary", "plain"],
};

/** A badge for each class that DLP found, with its rules as the tooltip. */
export const dlpLabels = (sensitivity) =>
  [...Map.groupBy(sensitivity ?? [], (finding) => finding.class)].map(([name, findings]) => {
    const [text, tone] = CLASSES[name] ?? [name, "warn"];
    const rules = findings.map((finding) => `${finding.rule}: ${count(finding.count, "hit")}`);
    return badge([icon("shield"), text], tone, rules.join("\n"));
  });
