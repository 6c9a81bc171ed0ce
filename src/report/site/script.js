// The filter, the age of the last run, and what a plot says about the point nearest the pointer.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const dataOf = (element) => JSON.parse(element.querySelector("script").textContent);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function setUpFilter(input) {
  const problems = document.getElementById("problems");
  const after = (item) => input.compareDocumentPosition(item) & Node.DOCUMENT_POSITION_FOLLOWING;
  const items = all("[data-name]").filter(after);
  const apply = () => {
    const terms = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const item of items) {
      const scope = item.closest("[data-scope]")?.dataset.scope ?? "";
      const name = ` ${scope} ${item.dataset.name} `.toLowerCase();
      // `c=4` is a whole word, and so does not match `c=48`.
      const matches = terms.every((term) => name.includes(/=./.test(term) ? ` ${term} ` : term));
      const isFine = problems?.checked && item.matches(".ok, .new, .improved");
      item.hidden = !matches || Boolean(isFine);
    }
    for (const group of all("[data-group]")) {
      group.hidden = !group.querySelector("[data-name]:not([hidden])");
    }
    document.getElementById("nothing").hidden = items.length === 0 || items.some((item) => !item.hidden);
  };
  input.parentElement.addEventListener("input", apply);
  addEventListener("pageshow", apply);
}

function showAge(element) {
  const hours = (Date.now() - Date.parse(element.dataset.age)) / 3.6e6;
  const [amount, unit] = hours < 48 ? [hours, "hour"] : [hours / 24, "day"];
  const format = new Intl.RelativeTimeFormat("en");
  element.textContent = hours < 1 ? "within the hour, " : `${format.format(-Math.round(amount), unit)}, `;
  // A nightly job that has stopped must not look like good news.
  element.classList.toggle("overdue", hours >= 48);
}

const tip = document.getElementById("tip");
const notes = dataOf(document.getElementById("notes"));
const cursor = make("div", { id: "cursor" });
// A click holds the tip in place, so that its links can be reached.
let held = false;

function describe(text, { lines, links }) {
  const anchors = links.map(([name, href]) => make("a", { href }, name));
  if (links.length && !held) anchors.push(make("small", {}, "click to hold"));
  tip.replaceChildren(make("b", {}, text), ...lines.map((line) => make("div", {}, line)), make("nav", {}, ...anchors));
}

function hideTip() {
  held = false;
  tip.hidden = true;
  cursor.remove();
}

function setUpPlot(plot) {
  let points;
  let shown;
  const load = () => (points ??= dataOf(plot));
  const scale = () => plot.clientWidth / plot.querySelector("svg").viewBox.baseVal.width;

  function show(index) {
    if (!load()[index]) return;
    const [x, y, text, note] = points[(shown = index)];
    describe(text, notes[note]);
    plot.append(cursor);
    Object.assign(cursor.style, { left: `${x * scale()}px`, top: `${y * scale()}px` });
    tip.hidden = false;
    tip.classList.toggle("held", held);
    const at = cursor.getBoundingClientRect();
    const left = Math.min(at.left - tip.offsetWidth / 2, document.body.clientWidth - tip.offsetWidth - 8);
    const fitsBelow = at.bottom + 12 + tip.offsetHeight < innerHeight;
    const top = fitsBelow ? at.bottom + 12 : at.top - 12 - tip.offsetHeight;
    Object.assign(tip.style, { left: `${Math.max(8, left)}px`, top: `${top + scrollY}px` });
  }

  function showNearest(event) {
    const box = plot.getBoundingClientRect();
    const [x, y] = [(event.clientX - box.left) / scale(), (event.clientY - box.top) / scale()];
    const distances = load().map((point) => Math.hypot(point[0] - x, (point[1] - y) / 4));
    show(distances.indexOf(distances.reduce((a, b) => Math.min(a, b), Infinity)));
  }

  plot.addEventListener("pointermove", (event) => held || showNearest(event));
  plot.addEventListener("pointerleave", () => held || hideTip());
  plot.addEventListener("click", (event) => {
    held = !held;
    showNearest(event);
  });
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    held = true;
    show((shown ?? load().length - 1 - step) + step);
  });
}

all("#filter").forEach(setUpFilter);
all("[data-age]").forEach(showAge);
all(".plot").forEach(setUpPlot);
addEventListener("click", (event) => event.target.closest(".plot, #tip") || hideTip());
addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
