// The documents of a run's page: their units, tails, spans and search matches.
const INITIAL_UNIT_COUNT = 60;
const EXPAND_UNIT_COUNT = 2000;
// The number of units that are rendered from the last unit of a search match onwards.
const MATCH_CONTEXT_UNIT_COUNT = 5;
// Separates blocks in the searched text.
const BLOCK_SEPARATOR = "\n";

const createBlockSeparator = () => createElement("span", { hidden: true }, BLOCK_SEPARATOR);

// A slider for the minimum confidence. Registered elements that are below it get the class `className`.
class ConfidenceThreshold {
  constructor(id, className, initialPercent) {
    this.input = createElement("input", { id, type: "range", min: 0, max: 100, value: initialPercent, autocomplete: "off" });
    this.status = createElement("output", { id: `${id}-status` });
    this.className = className;
    this.confidenceByElement = new Map();
  }

  get percent() {
    return Number(this.input.value);
  }

  registerElement(element, confidence) {
    this.confidenceByElement.set(element, confidence);
    this.updateElement(element, confidence);
  }

  updateElement(element, confidence) {
    element.classList.toggle(this.className, confidence < this.percent / 100);
  }

  updateElements() {
    for (const [element, confidence] of this.confidenceByElement) this.updateElement(element, confidence);
  }
}

function renderSegment([text, isTail, spanConfidence], thresholds) {
  if (!isTail && spanConfidence === null) return text;
  const element = createElement("span", { className: isTail ? "tail" : "" }, text);
  if (spanConfidence !== null) {
    element.classList.add("span");
    element.title = `span ${spanConfidence}`;
    thresholds.span.registerElement(element, spanConfidence);
  }
  return element;
}

// Return the nodes of a unit and of the gap before it. Their text must equal `getUnitText(unit)`.
function renderUnit([gap, segments, kind, confidence, headings], thresholds) {
  const title = confidence === null ? kind : `confidence ${confidence}`;
  const element = createElement("span", { className: "sentence", title }, segments.map((segment) => renderSegment(segment, thresholds)));
  if (/^[a-z]+$/.test(kind)) element.classList.add(kind);
  if (confidence !== null) thresholds.tail.registerElement(element, confidence);
  if (headings) element.prepend(createElement("span", { className: "heading-path" }, headings), createBlockSeparator());
  else if (kind !== "prose") element.dataset.label = kind;
  return kind === "chunk" ? [gap.trim(), createBlockSeparator(), element] : [gap, element];
}

function getUnitText([gap, segments, kind, , headings]) {
  const prefix = kind === "chunk" ? gap.trim() + BLOCK_SEPARATOR : gap;
  return prefix + (headings ? headings + BLOCK_SEPARATOR : "") + segments.map(([text]) => text).join("");
}

// The view of one document. Its units are rendered lazily, when the user expands it or goes to a search match.
class DocumentView {
  constructor(source, unitNoun, thresholds) {
    this.source = source;
    this.unitNoun = unitNoun;
    this.thresholds = thresholds;
    this.renderedCount = 0;
    this.matches = [];
    this.highlightedCount = 0;
    this.body = createElement("p", { dir: "auto" });
    this.expandButton = createElement("button", { onclick: () => this.expand() });
    const omissionNotice = source.omitted_unit_count
      ? createElement("p", { className: "note" }, `Not on this page: ${formatCount(source.omitted_unit_count, `more ${unitNoun}`)}.`)
      : [];
    this.element = createElement("article", {},
      createElement("h3", {}, source.id), createBlockSeparator(), this.body, this.expandButton, omissionNotice);
    this.renderUnits(INITIAL_UNIT_COUNT);
  }

  expand() {
    this.renderUnits(this.renderedCount + EXPAND_UNIT_COUNT);
    this.highlightRenderedMatches();
  }

  // Render any of the first `unitCount` units that are not rendered yet.
  renderUnits(unitCount) {
    const { units, trailing_text: trailingText } = this.source;
    for (const unit of units.slice(this.renderedCount, unitCount)) {
      this.body.append(...renderUnit(unit, this.thresholds));
      this.renderedCount += 1;
    }
    const remainingCount = units.length - this.renderedCount;
    if (!remainingCount && !this.expandButton.hidden) this.body.append(trailingText);
    this.expandButton.hidden = !remainingCount;
    this.expandButton.textContent = `Show more (${formatCount(remainingCount, this.unitNoun)})`;
  }

  // Set `text` to the text of the fully rendered element, and `unitEnds` to each unit's end offset in it.
  buildSearchIndex() {
    this.text = this.source.id + BLOCK_SEPARATOR;
    this.unitEnds = [];
    for (const unit of this.source.units) {
      this.text += getUnitText(unit);
      this.unitEnds.push(this.text.length);
    }
    this.text += this.source.trailing_text;
  }

  // Set `matches` to those of `pattern`, and hide the document if it has none. A null `pattern` clears the search.
  applySearch(pattern) {
    if (pattern && !this.unitEnds) this.buildSearchIndex();
    this.matches = pattern ? findMatchOffsets(this.text, pattern) : [];
    this.highlightedCount = 0;
    this.element.hidden = pattern !== null && !this.matches.length;
  }

  highlightRenderedMatches() {
    if (this.highlightedCount === this.matches.length) return;
    const renderedLength = this.expandButton.hidden ? this.text.length : this.unitEnds[this.renderedCount - 1];
    const newMatches = this.matches.slice(this.highlightedCount).filter(({ end }) => end <= renderedLength);
    highlightMatches(this.element, newMatches);
    this.highlightedCount += newMatches.length;
  }

  // Render the units up to `match`, highlight it as the current match, and scroll to it.
  revealMatch(match) {
    const unitIndex = this.unitEnds.findLastIndex((unitEnd) => unitEnd < match.end) + 1;
    this.renderUnits(unitIndex + MATCH_CONTEXT_UNIT_COUNT);
    this.highlightRenderedMatches();
    const [range] = createTextRanges(this.element, [match]);
    currentMatchHighlight.add(range);
    scrollToRange(this.element, range);
  }
}
