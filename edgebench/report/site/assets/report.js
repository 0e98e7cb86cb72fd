// Sorting, filtering, detail on hover, and saving a plot. Every page reads without it.
"use strict";

const FILTER_FROM_ROWS = 6;
const CARDS_FROM_COLUMNS = 4;
const LONG_CELL = 36;

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function sortKey(cell, numeric) {
  const text = cell.textContent.trim();
  if (!numeric) return text === "" || text === "-" ? null : text;
  const number = text.replace("\u2212", "-").match(/^[+-]?\d+(\.\d+)?/);
  return number ? Number(number[0]) : null;
}

function makeSortable(table) {
  const heads = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  const words = new Intl.Collator("en", { numeric: true });
  heads.forEach((head, column) => {
    if (!head.textContent) return;
    head.replaceChildren(make("button", { type: "button", textContent: head.textContent }));
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      heads.forEach((each) => each.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const numeric = head.classList.contains("n");
      const keyed = [...body.rows].map((row) => [sortKey(row.cells[column], numeric), row]);
      // What was not measured comes last either way.
      keyed.sort(([a], [b]) => {
        if (a === null || b === null) return (a === null) - (b === null);
        return sign * (numeric ? a - b : words.compare(a, b));
      });
      body.append(...keyed.map(([, row]) => row));
    });
  });
}

function addFilter(table) {
  const rows = [...table.tBodies[0].rows];
  const input = make("input", { type: "search", className: "filter", placeholder: "Filter" });
  const tally = make("output");
  input.setAttribute("aria-label", "Filter the rows of the table");
  input.addEventListener("input", () => {
    const wanted = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !wanted.every((word) => text.includes(word));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    tally.textContent = wanted.length ? `${shown} of ${rows.length}` : "";
  });
  table.parentElement.before(input, tally);
}

// On a phone, the style sheet sets each row as a card, where every figure needs its heading.
function allowCards(table) {
  const heads = [...table.tHead.rows[0].cells];
  const namesRows = heads[0].textContent && !heads[0].classList.contains("n");
  if (heads.length < CARDS_FROM_COLUMNS || !namesRows) return;
  table.classList.add("cards");
  for (const cell of table.tBodies[0].querySelectorAll("td")) {
    cell.dataset.heading = heads[cell.cellIndex].textContent;
    cell.classList.toggle("long", cell.textContent.trim().length > LONG_CELL);
    cell.classList.toggle("empty", cell.textContent.trim() === "-");
  }
}

function addTips() {
  const tip = make("div", { id: "tip", hidden: true, role: "tooltip" });
  document.body.append(tip);
  const show = (event) => {
    const source = event.target.closest("[data-tip]");
    tip.hidden = !source;
    if (!source) return;
    tip.textContent = source.dataset.tip;
    const box = source.getBoundingClientRect();
    const [x, y] = [event.clientX ?? box.left, event.clientY ?? box.bottom];
    const right = document.documentElement.clientWidth - tip.offsetWidth - 6;
    const fitsBelow = y + 18 + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.max(6, Math.min(x + 12, right))}px`;
    tip.style.top = `${fitsBelow ? y + 18 : y - 12 - tip.offsetHeight}px`;
  };
  for (const type of ["pointermove", "pointerdown", "focusin"]) document.addEventListener(type, show);
  addEventListener("wheel", () => { tip.hidden = true; }, { passive: true });
  addEventListener("touchmove", () => { tip.hidden = true; }, { passive: true });
}

// Outside the page, a plot's colours fall back to the light ones.
function asSvg(figure) {
  const svg = figure.querySelector(".wide svg").cloneNode(true);
  svg.querySelectorAll("[data-tip]").forEach((area) => area.remove());
  for (const each of svg.querySelectorAll("[style]")) {
    each.setAttribute("style", each.getAttribute("style").replace(/var\([^,]+, (#\w+)\)/g, "$1"));
  }
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
}

async function asPng(figure) {
  const image = make("img", { src: asSvg(figure) });
  await image.decode();
  const canvas = make("canvas", { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

function addDownloads(figure) {
  const caption = figure.querySelector("figcaption");
  const forms = caption.querySelector("a") ? { png: asPng } : { svg: asSvg, png: asPng };
  for (const [form, convert] of Object.entries(forms)) {
    const button = make("button", { type: "button", textContent: form.toUpperCase() });
    button.addEventListener("click", async () => {
      make("a", { href: await convert(figure), download: `${figure.dataset.name}.${form}` }).click();
    });
    caption.append(button);
  }
}

for (const table of document.querySelectorAll("table")) {
  const rows = table.tBodies[0].rows.length;
  allowCards(table);
  if (rows > 1) makeSortable(table);
  if (rows >= FILTER_FROM_ROWS) addFilter(table);
}
document.querySelectorAll("figure[data-name]").forEach(addDownloads);
addTips();
