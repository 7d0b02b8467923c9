const rowCount = data.kind_counts.reduce((total, [, count]) => total + count, 0);
const sampledRows = data.documents.flatMap(({ rows }) => rows);

function renderQuestion({ topic, question, answer, kind, score }) {
  const details = [kind, score == null ? "" : `score ${score.toFixed(2)}`, topic].filter(Boolean).join(" · ");
  return createElement("div", {},
    createElement("p", {}, createElement("b", {}, question)),
    createElement("p", {}, answer),
    createElement("p", { className: "note" }, details));
}

function renderSource([before, answer, after]) {
  return createElement("p", {}, before, answer ? createElement("mark", {}, answer) : "", after);
}

const entries = [];
const sections = data.documents.map(({ id, rows }) => {
  const articles = rows.map((row) => {
    const article = createElement("article", { className: "question" }, renderQuestion(row), row.source ? renderSource(row.source) : "");
    entries.push({ row, article });
    return article;
  });
  return createElement("section", {}, createElement("h2", {}, id), articles);
});

const kindOptions = data.kind_counts.map(([kind, count]) => createElement("option", { value: kind }, `${kind} (${formatNumber(count)})`));
const kindSelect = createElement("select", {}, createElement("option", { value: "" }, "all"), kindOptions);
const scoreSlider = createElement("input", { type: "range", min: 0, max: 1, step: 0.01, value: 0 });
const searchInput = createElement("input", { type: "search" });
const statusLine = createElement("output", {});

// Highlight the matches of `pattern` in `article`, and return whether it has any.
function searchArticle(article, pattern) {
  let hasMatch = false;
  for (const paragraph of article.querySelectorAll("p")) {
    const matches = findMatchOffsets(paragraph.textContent, pattern);
    highlightMatches(paragraph, matches);
    hasMatch ||= matches.length > 0;
  }
  return hasMatch;
}

function applyFilters() {
  const minScore = Number(scoreSlider.value);
  const pattern = buildSearchPattern(searchInput.value);
  matchHighlight.clear();
  for (const { row, article } of entries) {
    const matchesKind = !kindSelect.value || row.kind === kindSelect.value;
    article.hidden = !(matchesKind && (row.score ?? 1) >= minScore && (!pattern || searchArticle(article, pattern)));
  }
  for (const section of sections) section.hidden = !section.querySelector("article:not([hidden])");
  const visibleCount = entries.filter(({ article }) => !article.hidden).length;
  statusLine.textContent = `${formatCount(visibleCount, "row")} with a score of at least ${minScore.toFixed(2)}`;
}

const notes = [
  sampledRows.length < rowCount ? `The page shows a random sample of ${formatNumber(sampledRows.length)}.` : "",
  sampledRows.some(({ source }) => !source) ? "To see each row's source, pass --source, or run quiz with --context." : "",
];
document.body.append(
  createElement("p", {}, [`The run has ${formatCount(rowCount, "row")}.`, ...notes].join(" ")),
  createElement("div", { className: "controls", oninput: applyFilters },
    createElement("label", {}, "Kind ", kindSelect),
    createElement("label", {}, "Minimum score ", scoreSlider),
    createElement("label", {}, "Search ", searchInput),
    statusLine),
  ...sections,
);
applyFilters();
