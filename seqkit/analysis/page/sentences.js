"use strict";
// The table of sentences. Text enters the page only as text nodes, never as markup.
const { sentences, flags, losses } = JSON.parse(document.getElementById("data").textContent);
const controls = Object.fromEntries(
  ["verdict", "topic", "sort", "marks", "find"].map((id) => [id, document.getElementById(id)]),
);
const [rows, statusLine, more] = ["rows", "status", "more"].map((id) => document.getElementById(id));
const PAGE = 40;
// Beyond this many pairs of characters, comparing two texts would stall the page.
const MOST_PAIRS = 3e7;
let chosen = [];
let shown = 0;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.flat().filter((child) => child !== undefined && child !== false));
  return element;
}

function shaded(element, percent, title) {
  element.style.setProperty("--depth", `${Math.round(percent)}%`);
  element.title = title;
  return element;
}

const figure = (value, digits = 2) => (value === undefined ? "–" : value.toFixed(digits).replace("-", "−"));
const sum = (values) => values.reduce((total, value) => total + value, 0);

// Word differences

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const segments = (text) => Array.from(segmenter.segment(text), (part) => part.segment);

/** `text`, with a mark on each run of words that is not in its longest common subsequence with `other`. */
function differences(text, other, tone) {
  if (text.length * other.length > MOST_PAIRS) return [text];
  const parts = segments(text);
  const [ours, theirs] = [parts, segments(other)].map((all) => all.filter((part) => part.trim()));
  const common = Array.from({ length: ours.length + 1 }, () => new Uint16Array(theirs.length + 1));
  for (let i = ours.length - 1; i >= 0; i--) {
    for (let j = theirs.length - 1; j >= 0; j--) {
      common[i][j] = ours[i] === theirs[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const nodes = [];
  let [i, j, mark, space] = [0, 0, null, ""];
  for (const part of parts) {
    if (!part.trim()) {
      space += part;
      continue;
    }
    while (j < theirs.length && part !== theirs[j] && common[i][j + 1] > common[i + 1][j]) j++;
    if (part === theirs[j]) {
      nodes.push(space + part);
      [mark, j] = [null, j + 1];
    } else if (mark) mark.append(space + part);
    else nodes.push(space, (mark = make("mark", tone, part)));
    [i, space] = [i + 1, ""];
  }
  return nodes;
}

// Token confidence

/** Tokens as text. A character that is spelt in bytes shows on the last of them. */
function spell(tokens) {
  const decoder = new TextDecoder();
  return tokens.map((token) => {
    const byte = /^<0x([0-9A-F]{2})>$/.exec(token);
    if (byte) return decoder.decode(Uint8Array.of(parseInt(byte[1], 16)), { stream: true });
    return token === "</s>" ? " ∎" : token.replaceAll("▁", " ");
  });
}

function confidence(tokens, logProbs, lostAt) {
  let [pending, lost] = [0, false];
  return spell(tokens).flatMap((text, place) => {
    pending += logProbs[place];
    lost ||= place + 1 === lostAt;
    if (!text) return [];
    const span = make("span", lost ? "token lost" : "token", place ? text : text.trimStart());
    const title = `p = ${Math.exp(pending).toPrecision(2)}, log p = ${figure(pending)}`;
    shaded(span, 60 * (1 - Math.exp(pending / 4)), title);
    [pending, lost] = [0, false];
    return [span];
  });
}

function text(label, nodes) {
  const body = make("div", "", nodes);
  body.dir = "auto";
  return make("div", "text", make("small", "", label), body);
}

function bothTexts(s, byToken) {
  if (byToken && s.reference_tokens) {
    return [
      text("Reference", confidence(s.reference_tokens, s.reference_log_probs, s.lost_to !== "finished" && s.lost_at)),
      text("Output", confidence(s.hypothesis_tokens, s.hypothesis_log_probs)),
    ];
  }
  return [
    text("Reference", differences(s.reference, s.hypothesis, "up")),
    text("Output", differences(s.hypothesis, s.reference, "down")),
  ];
}

// The closer look

function fall(s) {
  const nodes = [make("h4", "", "Where the search lost the reference")];
  const place = s.lost_to === "finished" ? "" : `At step ${s.lost_at} of ${s.reference_tokens.length}. `;
  nodes.push(make("p", "", `${place}${losses[s.lost_to]}.`));
  if (!s.rivals) return nodes;
  const own = s.reference_tokens.slice(0, s.lost_at);
  const isOwn = (tokens) => tokens.every((token, index) => token === own[index]);
  const beam = s.rivals.map(([tokens, total], rank) => [`${rank + 1}`, tokens, total]);
  if (!s.rivals.some(([tokens]) => isOwn(tokens))) beam.push(["", own, sum(s.reference_log_probs.slice(0, s.lost_at))]);
  const lines = beam.map(([rank, tokens, total]) => {
    const label = isOwn(tokens) && make("span", "tag search", "reference");
    const start = make("bdi", "", spell(tokens).join("").trim() || "·");
    return make("tr", "", make("td", "", rank), make("td", "", figure(total)), make("td", "", start, " ", label));
  });
  const head = make("tr", "", ["Rank", "log p", "Hypothesis at that step"].map((name) => make("th", "", make("small", "", name))));
  return [...nodes, make("div", "scroll", make("table", "plain", head, lines))];
}

function attention(s) {
  const [sources, outputs] = [s.source_tokens, s.hypothesis_tokens].map((all) => spell(all).map((t) => t.trim() || "·"));
  const name = (token) => make("th", "", make("bdi", "", token));
  const lines = s.attention.map((weights, row) => {
    const cells = weights.map((weight, column) => shaded(make("td"), weight, `${outputs[row]} ← ${sources[column]}: ${weight}%`));
    return make("tr", "", name(outputs[row]), cells);
  });
  const head = make("thead", "", make("tr", "", make("th"), sources.map(name)));
  const table = make("table", "attention", head, make("tbody", "", lines));
  return [make("h4", "", "Attention: what each output token (row) reads in the source"), make("div", "scroll", table)];
}

function closer(s) {
  const cell = make("td");
  cell.colSpan = 4;
  if (s.reference_tokens) cell.append(make("h4", "", "Token confidence: the redder, the less likely"), ...bothTexts(s, true));
  if (s.lost_to) cell.append(...fall(s));
  if (s.wide_hypothesis !== undefined) {
    const found = text(figure(s.wide_score), differences(s.wide_hypothesis, s.hypothesis, "search"));
    cell.append(make("h4", "", "The wide beam's score and output"), found);
  }
  if (s.training_pair || s.unseen_words) cell.append(make("h4", "", "Training data"));
  if (s.training_pair) cell.append(make("p", "", `Pair ${s.training_pair} has the same source.`));
  if (s.unseen_words) cell.append(text("Unseen", s.unseen_words.join(", ")));
  if (s.attention) cell.append(...attention(s));
  return make("tr", "closer", cell);
}

// The table

function row(s) {
  const verdict = s.left_out ? make("span", "tag", "left out") : make("span", `tag ${s.verdict}`, s.verdict);
  const toggle = make("button", "link", s.attention ? "Details and attention" : "Details");
  toggle.hidden = !s.reference_tokens;
  toggle.ariaExpanded = "false";
  const tags = [s.left_out, ...(s.flags ?? []).map((flag) => flags[flag])].filter(Boolean);
  const other = s.other_hypothesis !== undefined && text("Other", differences(s.other_hypothesis, s.reference, "down"));
  const score = (label, value) => make("div", "", make("small", "", label), figure(value));
  const line = make(
    "tr",
    "",
    make("td", "number", make("div", "", `${s.line}`), verdict),
    make(
      "td",
      "texts",
      text("Source", s.source),
      bothTexts(s, controls.marks.value === "confidence"),
      other,
      make("div", "notes", toggle, tags.map((tag) => make("span", "tag", tag))),
    ),
    make("td", "number chrf", make("div", "", figure(s.chrf, 1)), other && make("small", "", `other ${figure(s.other_chrf, 0)}`)),
    make("td", "number", score("ref.", s.reference_score), score("out.", s.hypothesis_score)),
  );
  line.dataset.line = s.line;
  toggle.addEventListener("click", () => {
    const open = toggle.ariaExpanded === "true";
    toggle.ariaExpanded = `${!open}`;
    if (open) line.nextSibling.remove();
    else line.after(closer(s));
  });
  return line;
}

const SORT_KEYS = {
  line: (s) => s.line,
  chrf: (s) => s.chrf,
  gap: (s) => s.reference_score - s.hypothesis_score || 0,
  gain: (s) => s.chrf - s.other_chrf,
};

function matches(s) {
  const [verdict, find] = [controls.verdict.value, controls.find.value.trim().toLowerCase()];
  const [kind, name] = controls.topic.value.split(":");
  if (verdict && verdict !== (s.left_out ? "left-out" : s.verdict)) return false;
  if (kind === "details" && !s.source_tokens) return false;
  if (kind === "flag" && !s.flags?.includes(name)) return false;
  if (kind === "lost" && s.lost_to !== name) return false;
  if (/^#\d+$/.test(find)) return s.line === Number(find.slice(1));
  return [s.source, s.reference, s.hypothesis, s.other_hypothesis].some((t) => t?.toLowerCase().includes(find));
}

function showMore() {
  rows.append(...chosen.slice(shown, shown + PAGE).map(row));
  shown = Math.min(shown + PAGE, chosen.length);
  more.hidden = shown === chosen.length;
  const part = more.hidden ? "" : `; the first ${shown} are shown`;
  statusLine.textContent = `${chosen.length.toLocaleString("en")} of ${sentences.length.toLocaleString("en")} lines${part}.`;
}

function refresh() {
  const name = controls.sort.value.replace("-", "");
  const sign = name === controls.sort.value ? 1 : -1;
  // A blank line would otherwise lead the list of the worst.
  const last = (s) => Number(name !== "line" && Boolean(s.left_out));
  chosen = sentences.filter(matches).sort((a, b) => last(a) - last(b) || sign * (SORT_KEYS[name](a) - SORT_KEYS[name](b)));
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.parentElement.ariaSort = button.dataset.sort !== name ? null : sign > 0 ? "ascending" : "descending";
  }
  shown = 0;
  rows.replaceChildren();
  showMore();
}

/** Go to the table, with the controls set as in "verdict=search&topic=flag:cut". */
function show(request) {
  const wanted = new URLSearchParams(request);
  controls.verdict.value = wanted.get("verdict") ?? "";
  controls.topic.value = wanted.get("topic") ?? "";
  controls.sort.value = wanted.get("sort") ?? "chrf";
  controls.find.value = wanted.has("line") ? `#${wanted.get("line")}` : "";
  refresh();
  if (chosen.length === 1) rows.querySelector("button:not([hidden])")?.click();
  document.getElementById("sentences").scrollIntoView();
}

document.addEventListener("click", ({ target }) => {
  const { show: request, sort } = target.closest("[data-show], [data-sort]")?.dataset ?? {};
  if (request) show(request);
  if (sort) {
    controls.sort.value = controls.sort.value === sort ? `-${sort}` : sort;
    refresh();
  }
});
for (const control of Object.values(controls)) control.addEventListener("input", refresh);
more.addEventListener("click", showMore);
refresh();
