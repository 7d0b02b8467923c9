"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const formatNumber = (value) => value.toLocaleString("en");
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const signedFormat = new Intl.NumberFormat("en", { signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 });
const formatSigned = (value) => signedFormat.format(value).replace("-", "−");

// Strings in `children` become text nodes, so the data is never parsed as markup.
function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) element.append(child);
  return element;
}

// Return the nodes for a path or identifier, with a line break opportunity after each separator.
function renderName(name) {
  return name.split(/(?<=[/_:,=])/).flatMap((part) => [part, createElement("wbr")]);
}

// On a narrow viewport, page.css stacks the cells of each row and prefixes each with its `data-label`.
function createTable(header, rows) {
  const createCell = (content, columnIndex) => {
    const cell = createElement("td", {}, content);
    if (cell.textContent) cell.dataset.label = header[columnIndex];
    return cell;
  };
  const headerRow = createElement("tr", { className: "header" }, header.map((name) => createElement("th", {}, name)));
  return createElement("table", {}, headerRow, rows.map((cells) => createElement("tr", {}, cells.map(createCell))));
}

function createAxis(labels) {
  return createElement("div", { className: "axis" }, labels.map((label) => createElement("span", {}, label)));
}
