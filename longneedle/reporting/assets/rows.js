"use strict";
// The list of rows, with its filters. Text from the data only ever enters the page as a text node.
const data = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("filters");
const filters = Object.fromEntries([...form.querySelectorAll("select")].map((s) => [s.name, s]));
const PAGE = 25;
let shown = PAGE;

function element(tag, children, className = "") {
  const node = document.createElement(tag);
  node.append(...[children].flat());
  node.className = className;
  return node;
}

const words = (name) => name.replaceAll("_", " ");
const isRight = (reply) => Boolean(reply?.answered) && reply.score === 1;
const isWrong = (reply) => Boolean(reply?.answered) && reply.score < 1;

function parsed(reply) {
  const [score, answered, status, flags, text, aside, explanation, page] = reply;
  return { score, answered, status, flags, text, aside, explanation, page: data.pages[page] };
}

function addOption(name, value, label) {
  if (![...filters[name].options].some((option) => option.value === String(value))) {
    filters[name].add(new Option(label, value));
  }
}

// `rank` gives what a row's value is sorted by.
function addOptions(name, rank = (row) => row[name], unit = "") {
  const ranks = new Map(data.rows.filter((r) => r[name] !== null).map((r) => [r[name], String(rank(r))]));
  const order = (a, b) => ranks.get(a).localeCompare(ranks.get(b), "en", { numeric: true });
  for (const value of [...ranks.keys()].sort(order)) addOption(name, value, `${value}${unit}`);
}

function matches(row) {
  for (const name of ["suite", "task", "language", "length", "depth"]) {
    if (filters[name].value && String(row[name]) !== filters[name].value) return false;
  }
  const wrong = filters.wrong.value;
  const right = filters.right.value;
  if (wrong && !isWrong(row.replies[wrong])) return false;
  if (right && !isRight(row.replies[right])) return false;
  const flag = filters.flag.value;
  const replies = wrong ? [row.replies[wrong]] : row.replies;
  return !flag || replies.some((reply) => reply?.flags.includes(flag));
}

// Wrong replies lead, those with a page first. Then come the unanswered, the right and the unasked.
function placeInList(reply) {
  if (isWrong(reply)) return reply.page ? 0 : 1;
  if (!reply) return 4;
  return reply.answered ? 3 : 2;
}

function pageView(page) {
  const image = new Image();
  image.alt = `Page ${page.number} of ${page.n_pages}, with the needle outlined`;
  const view = element("span", image, "page");
  image.addEventListener("load", () => {
    const across = (pixels) => `${(100 * pixels) / image.naturalWidth}%`;
    const down = (pixels) => `${(100 * pixels) / image.naturalHeight}%`;
    for (const [left, top, right, bottom] of page.boxes) {
      const box = element("span", [], "box");
      Object.assign(box.style, { left: across(left), top: down(top) });
      Object.assign(box.style, { width: across(right - left), height: down(bottom - top) });
      view.append(box);
    }
  });
  image.src = `data:image/${page.image_format};base64,${page.image}`;
  return [view, element("small", `page ${page.number} of ${page.n_pages}`)];
}

function replyView(reply) {
  const score = reply.answered ? String(Number((100 * reply.score).toFixed(1))) : "unanswered";
  const tags = new Set([...(reply.status === "ok" ? [] : [reply.status]), ...reply.flags]);
  const badge = element("b", [score, ...[...tags].map(words)].join(" · "));
  if (reply.answered) badge.className = isRight(reply) ? "right" : "wrong";
  badge.title = reply.flags.map((flag) => data.flags[flag]).join("; ");
  const parts = [badge, "  ", element("span", reply.text, "reply"), " ", element("small", reply.aside)];
  if (reply.explanation) parts.push(element("span", reply.explanation, "explanation"));
  if (reply.page) parts.push(...pageView(reply.page));
  return parts;
}

function rowView(row) {
  const [before, needle, after] = row.needle;
  const replies = row.replies.map((reply, n) => [data.models[n], reply && replyView(reply)]);
  if (filters.first.value) replies.unshift(...replies.splice(Number(filters.first.value), 1));
  const pairs = [
    ["question", row.question],
    ["needle", needle && [element("small", before), element("mark", needle), element("small", after)]],
    ["other needles", row.others],
    ["date", row.dates.join("\n")],
    ["gold", row.gold || element("i", "nothing: the right answer is an empty list")],
    ["metric", row.metric],
    ...replies,
  ].filter(([, value]) => value);
  const list = element("dl", pairs.flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
  return element("article", [element("h3", row.id), list]);
}

function show(count = PAGE) {
  shown = count;
  const found = data.rows.filter(matches);
  const first = filters.first.value;
  if (first) found.sort((a, b) => placeInList(a.replies[first]) - placeInList(b.replies[first]));
  const number = (value) => value.toLocaleString("en");
  document.getElementById("count").textContent =
    `${number(found.length)} rows match.` +
    (data.rows.length < data.total
      ? ` This page holds ${number(data.rows.length)} of ${number(data.total)} rows, with failures` +
        " from every cell that has any; --tables saves them all."
      : "");
  document.getElementById("list").replaceChildren(...found.slice(0, shown).map(rowView));
  document.getElementById("more").hidden = found.length <= shown;
}

function showCell(cell) {
  const table = cell.closest("table");
  const wanted = { ...table.dataset, ...cell.parentElement.dataset };
  wanted.length = cell.dataset.label;
  wanted.first = String(data.models.indexOf(table.dataset.model));
  for (const [name, select] of Object.entries(filters)) {
    if (wanted[name]) addOption(name, wanted[name], wanted[name]);
    select.value = wanted[name] ?? "";
  }
  // The new entry in the history lets Back return to the map.
  history.pushState(null, "", "#rows");
  show();
  document.getElementById("rows").scrollIntoView();
}

for (const row of data.rows) row.replies = row.replies.map((reply) => reply && parsed(reply));
for (const name of ["suite", "task", "language"]) addOptions(name);
addOptions("length", (row) => row.tokens);
addOptions("depth", (row) => row.depth, "%");
for (const flag of Object.keys(data.flags)) addOption("flag", flag, words(flag));
for (const name of ["wrong", "right", "first"]) data.models.forEach((model, n) => addOption(name, n, model));
form.addEventListener("change", () => show());
form.addEventListener("reset", () => setTimeout(show));
document.getElementById("more").addEventListener("click", () => show(shown + 4 * PAGE));
for (const kind of ["click", "keydown"]) {
  document.addEventListener(kind, (event) => {
    const cell = event.target.closest("td[data-length]");
    if (cell && (kind === "click" || event.key === "Enter")) showCell(cell);
  });
}
show();
