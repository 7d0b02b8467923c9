const CONFIDENCE_BIN_COUNT = 20;
const CONFIDENCE_BIN_PERCENT = 100 / CONFIDENCE_BIN_COUNT;
// The initial span threshold is the lowest that underlines at most this fraction of the text of sentences with spans.
const MAX_UNDERLINED_FRACTION = 0.25;
const MAX_INITIAL_SPAN_PERCENT = 50;
// Above this number of matches, a document's matches are highlighted only once the user goes to it or expands it.
const MAX_EAGER_HIGHLIGHT_COUNT = 10_000;

const computeSum = (values) => values.reduce((total, value) => total + value, 0);

const unitNoun = data.kind_counts.chunk ? "chunk" : "sentence";
const spanCount = computeSum(data.span_confidence_counts);
const hasTruncatedDocuments = data.documents.some((source) => source.is_truncated);
const isPartial = data.is_sampled || hasTruncatedDocuments;

function computeInitialSpanPercent() {
  const hasSpan = ([, , confidence]) => confidence !== null;
  const countCharacters = (segments) => computeSum(segments.map(([text]) => text.length));
  const segments = data.documents.flatMap(({ units }) =>
    units.flatMap(([, unitSegments]) => (unitSegments.some(hasSpan) ? unitSegments : [])));
  const maxCharacterCount = MAX_UNDERLINED_FRACTION * countCharacters(segments);
  const spanSegments = segments.filter(hasSpan);
  for (let percent = 0; percent < MAX_INITIAL_SPAN_PERCENT; percent += CONFIDENCE_BIN_PERCENT) {
    const underlinedSegments = spanSegments.filter(([, , confidence]) => confidence >= percent / 100);
    if (countCharacters(underlinedSegments) <= maxCharacterCount) return percent;
  }
  return MAX_INITIAL_SPAN_PERCENT;
}

const thresholds = {
  tail: new ConfidenceThreshold("tail-threshold", "tail-below-threshold", 0),
  span: new ConfidenceThreshold("span-threshold", "span-below-threshold", computeInitialSpanPercent()),
};
const searchInput = createElement("input", { id: "search", type: "search", placeholder: "Search", ariaLabel: "Search", autocomplete: "off" });
const searchStatus = createElement("output", { id: "search-status", className: "note" });
const previousButton = createElement("button", { id: "previous", ariaLabel: "Previous match", hidden: true }, "↑");
const nextButton = createElement("button", { id: "next", ariaLabel: "Next match", hidden: true }, "↓");

function renderHistogram(caption, counts, formatBin, axisLabels) {
  const maxCount = Math.max(1, ...counts);
  const bars = counts.map((count, binIndex) =>
    createElement("div", { title: `${formatBin(binIndex)}: ${formatNumber(count)}`, style: `height:${(100 * count) / maxCount}%` }));
  const figure = createElement("figure", {},
    createElement("figcaption", {}, `${caption} (maximum count: ${formatNumber(maxCount)})`),
    createElement("div", { className: "bars" }, bars),
    createAxis(axisLabels));
  return { bars, figure };
}

function renderLengthHistogram(caption, { counts, bin_width: binWidth }) {
  const axisLabels = ["0", `${(counts.length - 1) * binWidth}+`];
  return renderHistogram(caption, counts, (binIndex) => `from ${binIndex * binWidth} words`, axisLabels).figure;
}

// Return the exclusive upper bound of a confidence bin, in percent. The last bin includes 100.
function getConfidenceBinEnd(binIndex) {
  return binIndex === CONFIDENCE_BIN_COUNT - 1 ? Infinity : (binIndex + 1) * CONFIDENCE_BIN_PERCENT;
}

function renderConfidenceHistogram() {
  const counts = Array.from({ length: CONFIDENCE_BIN_COUNT }, (_, binIndex) =>
    computeSum(data.tail_confidence_counts.slice(binIndex * CONFIDENCE_BIN_PERCENT, getConfidenceBinEnd(binIndex))));
  return renderHistogram("Tail confidence", counts, (binIndex) => `from ${binIndex / CONFIDENCE_BIN_COUNT}`, ["0", "1"]);
}

const documentViews = data.documents.map((source) => new DocumentView(source, unitNoun, thresholds));
const confidenceHistogram = renderConfidenceHistogram();
let searchMatches = [];
let currentMatchIndex = 0;

function applyThreshold(threshold, confidenceCounts, noun) {
  threshold.updateElements();
  const retainedCount = computeSum(confidenceCounts.slice(threshold.percent));
  const total = formatCount(computeSum(confidenceCounts), noun);
  threshold.status.value = ` ${(threshold.percent / 100).toFixed(2)} keeps ${formatNumber(retainedCount)} of ${total}`;
}

function applyThresholds() {
  applyThreshold(thresholds.tail, data.tail_confidence_counts, "fact");
  applyThreshold(thresholds.span, data.span_confidence_counts, "span");
  confidenceHistogram.bars.forEach((bar, binIndex) =>
    bar.classList.toggle("below-threshold", getConfidenceBinEnd(binIndex) <= thresholds.tail.percent));
}

function selectMatch(matchIndex) {
  currentMatchHighlight.clear();
  const scope = isPartial ? ", in the part of the run that is on this page" : "";
  searchStatus.value = searchInput.value.trim() ? `no match${scope}` : "";
  for (const button of [previousButton, nextButton]) button.hidden = searchMatches.length < 2;
  if (!searchMatches.length) return;
  currentMatchIndex = (matchIndex + searchMatches.length) % searchMatches.length;
  searchStatus.value = `match ${formatNumber(currentMatchIndex + 1)} of ${formatNumber(searchMatches.length)}${scope}`;
  const { view, match } = searchMatches[currentMatchIndex];
  view.revealMatch(match);
}

function applySearch() {
  const pattern = buildSearchPattern(searchInput.value);
  matchHighlight.clear();
  for (const view of documentViews) view.applySearch(pattern);
  searchMatches = documentViews.flatMap((view) => view.matches.map((match) => ({ view, match })));
  if (searchMatches.length <= MAX_EAGER_HIGHLIGHT_COUNT) {
    for (const view of documentViews) view.highlightRenderedMatches();
  }
  selectMatch(0);
}

// After back navigation, a browser may restore the input values without dispatching an input event.
function applyRestoredInputs() {
  applyThresholds();
  if (!searchMatches.length || !searchInput.value) applySearch();
}

function formatTotals() {
  const totals = [formatCount(data.document_count, "document") + (data.unit_count === null ? " with a fact" : "")];
  if (data.unit_count !== null) {
    const kindCounts = Object.entries(data.kind_counts)
      .filter(([kind]) => kind !== "prose" && kind !== "chunk")
      .map(([kind, count]) => `${formatNumber(count)} ${kind}`);
    totals.push(formatCount(data.unit_count, unitNoun) + (kindCounts.length ? ` (${kindCounts.join(", ")})` : ""));
  }
  if (data.fact_count !== null) totals.push(formatCount(data.fact_count, "fact"));
  totals.push(formatCount(data.skipped_count, "skipped record"));
  const notices = [
    data.is_sampled && `The text below is a random sample of ${formatCount(documentViews.length, "document")}.`,
    hasTruncatedDocuments && "Long documents are truncated.",
    isPartial && "Search covers only the text on this page. The counts and plots cover every row.",
    !data.has_all_units && "The rows omit sentences with no fact: pass the run's input as --source to display them.",
    data.unmatched_count && `${formatCount(data.unmatched_count, "document")} on this page did not match the source.`,
  ];
  return [`${totals.join(", ")}.`, ...notices.filter(Boolean)].join(" ");
}

function formatLegend() {
  if (unitNoun === "chunk") return "Each chunk is labelled with its headings.";
  const factLegend = data.fact_count === null ? "" : " Tails are green, and spans are underlined. The sliders set their minimum confidence.";
  return `A blue bar marks the end of each sentence, and a label shows any kind other than prose.${factLegend}`;
}

function renderPlots() {
  const plots = [renderLengthHistogram(`Words per ${unitNoun}${data.has_all_units ? "" : " with a fact"}`, data.unit_lengths)];
  if (data.fact_count) plots.push(renderLengthHistogram("Words per tail", data.tail_lengths), confidenceHistogram.figure);
  return createElement("div", { className: "plots" }, plots);
}

function renderSkippedRecords() {
  if (!data.skipped_count) return "";
  const summary = `Skipped records (${formatNumber(data.skipped_records.length)} of ${formatNumber(data.skipped_count)} shown)`;
  return createElement("details", { id: "skipped" },
    createElement("summary", {}, summary),
    createTable(["file", "location", "cause", "record"], data.skipped_records));
}

function renderControls() {
  const renderSlider = (label, { input, status }) => createElement("label", { oninput: applyThresholds }, label, input, status);
  return createElement("div", { className: "controls" },
    data.fact_count ? renderSlider("Tails ", thresholds.tail) : [],
    spanCount ? renderSlider("Spans ", thresholds.span) : [],
    searchInput, previousButton, nextButton, searchStatus);
}

searchInput.addEventListener("input", applySearch);
searchInput.addEventListener("keydown", (event) => {
  if (event.key === "Enter") selectMatch(currentMatchIndex + (event.shiftKey ? -1 : 1));
});
previousButton.addEventListener("click", () => selectMatch(currentMatchIndex - 1));
nextButton.addEventListener("click", () => selectMatch(currentMatchIndex + 1));
addEventListener("pageshow", () => setTimeout(applyRestoredInputs));
applyThresholds();

document.body.append(
  createElement("p", { id: "totals" }, formatTotals()),
  createElement("p", { className: "note" }, formatLegend()),
  renderPlots(),
  renderSkippedRecords(),
  renderControls(),
  createElement("main", {}, documentViews.map(({ element }) => element)),
);
