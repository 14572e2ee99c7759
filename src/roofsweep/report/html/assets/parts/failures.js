import { h, notices, prose } from "../core/dom.js";
import { counted } from "../core/format.js";

const [MOST_OPEN_LINES, MOST_OPEN_LETTERS] = [6, 500];

/** @param {Data.GateSummary | null} gate */
export const gateNotice = (gate) =>
  gate && notices([h("b", null, gate.title), ...gate.lines], gate.exit_status ? "bad" : "good", "Gate");

/**
 * A failure's sentence, then its command and its last lines, folded if they are long.
 * @param {Data.FailureNote} failure @param {...Child} more
 */
export function failureNotice({ text, variant, command, last_lines }, ...more) {
  const lines = last_lines?.split("\n") ?? [];
  const open = lines.length <= MOST_OPEN_LINES && `${command}${last_lines}`.length <= MOST_OPEN_LETTERS;
  const parts = [command && "command", last_lines && `last ${counted(lines.length, "line")}`].filter(Boolean);
  return h(
    "div",
    null,
    prose(text),
    more,
    parts.length > 0 &&
      h(
        "details.more.failure",
        { key: `failure:${variant}`, open },
        h("summary", null, `The ${parts.join(" and ")} of ${variant}`),
        command && h("pre", { "aria-label": "Command" }, command),
        last_lines && h("pre", { "aria-label": "Last lines" }, last_lines),
      ),
  );
}
