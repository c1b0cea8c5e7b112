// The script of written.html. It keeps the instructor's edits in the browser's local storage, and
// saves them as the file that kit/course/marking_page.py reads.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const settings = JSON.parse(byId("settings").dataset.json);
const storageKey = `kit-marks-${settings.handout}`;
const applied = new Set(settings.applied);
const views = all(".view");
const tabs = all("nav button");
const boxes = all("input[data-kind]");
let edits = {}; // The edits that the gradebook does not have yet, by editKey().
let current = 0; // The position of the view that is shown.
let canStore = true;
let hasUnsavedEdits = false;

function say(text) {
  byId("message").textContent = text;
  byId("message").hidden = !text;
}

// Storage. It is read again before each change, because the page may be open in two tabs.

function useStorage(action) {
  try {
    if (canStore) action();
  } catch {
    canStore = false;
    say("This browser cannot keep your marks when the page closes. Save them before you leave.");
  }
}

function loadEdits() {
  useStorage(() => {
    const stored = Object.entries(JSON.parse(localStorage.getItem(storageKey) ?? "{}"));
    edits = Object.fromEntries(stored.filter(([, edit]) => !applied.has(edit.id)));
  });
}

// Boxes. One box stands for several students if they handed in one notebook.

const targetsOf = (box) => JSON.parse(box.closest(".card").dataset.targets);
const editKey = (box, { student, question, answer }) =>
  JSON.stringify([box.dataset.kind, student, question, answer]);

// Return a box's value as it is saved, or null if it is not a valid mark.
function valueOf(box) {
  if (box.dataset.kind === "accept") return box.checked ? "yes" : "";
  const text = box.value.trim();
  if (box.dataset.kind === "comment" || text === "" || text === box.defaultValue) return text;
  const points = /^(\d+[.,]?\d*|[.,]\d+)$/.test(text) ? Number(text.replace(",", ".")) : NaN;
  return points <= Number(box.dataset.maximum) + 0.001 ? String(Number(points.toFixed(6))) : null;
}

function recordEdit(box) {
  const value = valueOf(box);
  box.setCustomValidity(value === null ? `Type a mark from 0 to ${+box.dataset.maximum}.` : "");
  loadEdits();
  for (const target of targetsOf(box)) {
    const key = editKey(box, target);
    // The earlier values let the kit tell a change of mind from a conflict with another marker.
    const earlier = edits[key]?.earlier ?? [box.defaultValue];
    const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
    // An invalid mark is stored as the gradebook's, so that the 1 of a mistyped 15 does not count.
    edits[key] = { ...target, id, kind: box.dataset.kind, value: value ?? box.defaultValue, earlier };
  }
  useStorage(() => localStorage.setItem(storageKey, JSON.stringify(edits)));
  hasUnsavedEdits = true;
}

function showEdits() {
  loadEdits();
  for (const box of boxes) {
    const edit = edits[editKey(box, targetsOf(box)[0])];
    if (edit && box.dataset.kind === "accept") box.checked = Boolean(edit.value);
    else if (edit) box.value = edit.value;
  }
  showProgress();
}

// Views.

const cardsOf = (view) => all(":scope > div > .card", view);

function isUnmarked(card) {
  const accept = card.querySelector(".accept");
  if (accept) return !accept.checked;
  const mark = card.querySelector(".mark");
  return valueOf(mark) === null || (!valueOf(mark) && !mark.placeholder);
}

function showProgress() {
  for (const card of all(".card")) card.classList.toggle("open", isUnmarked(card));
  const counts = views.map((view) => cardsOf(view).filter(isUnmarked).length);
  tabs.forEach((tab, i) => (tab.lastElementChild.textContent = counts[i] ? `(${counts[i]})` : "✓"));
  const total = counts.reduce((sum, count) => sum + count, 0);
  byId("progress").textContent = total ? `${total} unmarked` : "All marked";
}

function focusOn(box) {
  box.focus({ preventScroll: true });
  box.select();
  // The top of a long answer must not end up under the page's header.
  const card = box.closest(".card");
  const top = document.querySelector("header").offsetHeight + 12;
  const spare = Math.max(0, (innerHeight - top - card.offsetHeight) / 3);
  scrollBy(0, card.getBoundingClientRect().top - top - spare);
  if (box.matches(".accept")) box.scrollIntoView({ block: "nearest" });
}

const stopsOf = (view) => all(".mark, .accept", view).filter((box) => !box.closest("[hidden]"));

// Marked answers are hidden only here, so that none disappears while it is being marked.
function showView(position) {
  if (!views[position]) return;
  current = position;
  views.forEach((view, i) => (view.hidden = i !== position));
  tabs.forEach((tab, i) => tab.setAttribute("aria-current", i === position));
  const view = views[position];
  for (const card of cardsOf(view)) card.hidden = byId("only-open").checked && !isUnmarked(card);
  const stops = stopsOf(view);
  view.querySelector(".finished").hidden = stops.length > 0;
  offerComments();
  const first = stops.find((box) => box.closest(".card.open")) ?? stops[0];
  if (first) focusOn(first);
}

// Offer the comments that were given on this question, since students repeat mistakes.
function offerComments() {
  const texts = new Set(all(".comment", views[current]).map(valueOf).filter(Boolean));
  byId("comments").replaceChildren(...[...texts].map((text) => new Option(text)));
}

function move(box, step) {
  if (!box.reportValidity()) return;
  const stops = stopsOf(views[current]);
  const from = box.matches(".comment") ? box.closest(".card").querySelector(".mark") : box;
  const next = stops[stops.indexOf(from) + step];
  if (next) focusOn(next);
  else showView(current + step);
}

function save() {
  const invalid = boxes.find((box) => !box.checkValidity());
  if (invalid) {
    showView(views.indexOf(invalid.closest(".view")));
    focusOn(invalid);
    invalid.reportValidity();
    return;
  }
  loadEdits();
  const { format, handout, file } = settings;
  const text = JSON.stringify({ format, handout, edits: Object.values(edits) }, null, 1);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  link.download = file;
  link.click();
  for (const edit of Object.values(edits)) edit.earlier = [...new Set([...edit.earlier, edit.value])];
  useStorage(() => localStorage.setItem(storageKey, JSON.stringify(edits)));
  hasUnsavedEdits = false;
  say(`Your browser is downloading ${file}. Give that file to kit grade in place of the submissions.`);
}

document.addEventListener("keydown", (event) => {
  const box = event.target.closest("input[data-kind]");
  // In a comment, the arrow keys choose among the earlier comments.
  const arrow = box && !box.matches(".comment") && { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const page = { PageDown: 1, PageUp: -1 }[event.key];
  const hasModifier = event.ctrlKey || event.metaKey;
  if (event.isComposing) return;
  if (hasModifier && event.key === "s") save();
  else if (page && !hasModifier) showView(current + page);
  else if (box && event.key === "Enter") move(box, event.shiftKey ? -1 : 1);
  else if (arrow) move(box, arrow);
  else return;
  event.preventDefault();
});
for (const box of boxes) {
  box.addEventListener("input", () => {
    recordEdit(box);
    showProgress();
  });
  box.addEventListener("change", offerComments);
}
tabs.forEach((tab, position) => tab.addEventListener("click", () => showView(position)));
byId("only-open").addEventListener("change", () => showView(current));
byId("save").addEventListener("click", save);
addEventListener("storage", showEdits);
addEventListener("beforeunload", (event) => {
  if (hasUnsavedEdits && !canStore) event.preventDefault();
});

showEdits();
showView(Math.max(0, views.findIndex((view) => cardsOf(view).some(isUnmarked))));
