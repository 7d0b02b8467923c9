// Phrase search. The query becomes a regular expression, so that the offsets of a match refer to the unchanged text.
const EQUIVALENT_CHARACTER_SETS = ["'‘’‚ʼ′", '"“”„«»″', "-‐‑‒–—−"];
// A soft hyphen, a zero-width character or a byte order mark.
const OPTIONAL_INVISIBLE_PATTERN = "[\\u00ad\\u200b-\\u200d\\u2060\\ufeff]?";

// page.css styles these highlights, which mark text ranges without changing the DOM.
const matchHighlight = new Highlight();
const currentMatchHighlight = new Highlight();
CSS.highlights.set("match", matchHighlight).set("current-match", currentMatchHighlight);

function buildCharacterPattern(character) {
  if (character === " ") return "\\s+";
  const equivalents = EQUIVALENT_CHARACTER_SETS.find((characters) => characters.includes(character));
  if (equivalents) return `[${equivalents}]`;
  const decomposed = character.normalize("NFD");
  if (decomposed !== character) return `(?:${character}|${decomposed})`;
  return character.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
}

// Return a pattern for `query` that ignores case, whitespace runs and the style of quotes and dashes, or null if it is blank.
function buildSearchPattern(query) {
  const characters = [...query.normalize("NFC").replace(/\s+/g, " ").trim()];
  if (!characters.length) return null;
  return new RegExp(characters.map(buildCharacterPattern).join(OPTIONAL_INVISIBLE_PATTERN), "giu");
}

function findMatchOffsets(text, pattern) {
  return Array.from(text.matchAll(pattern), (match) => ({ start: match.index, end: match.index + match[0].length }));
}

// Convert `matches`, which are sorted and disjoint offsets in `element.textContent`, to static DOM ranges.
function createTextRanges(element, matches) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let node = walker.nextNode();
  let nodeStart = 0;
  const advanceToCharacter = (offset) => {
    while (nodeStart + node.length <= offset) {
      nodeStart += node.length;
      node = walker.nextNode();
    }
  };
  return matches.map(({ start, end }) => {
    advanceToCharacter(start);
    const startBoundary = { startContainer: node, startOffset: start - nodeStart };
    advanceToCharacter(end - 1);
    return new StaticRange({ ...startBoundary, endContainer: node, endOffset: end - nodeStart });
  });
}

function highlightMatches(element, matches) {
  for (const range of createTextRanges(element, matches)) matchHighlight.add(range);
}

function getRangeBounds({ startContainer, startOffset, endContainer, endOffset }) {
  const range = new Range();
  range.setStart(startContainer, startOffset);
  range.setEnd(endContainer, endOffset);
  return range.getBoundingClientRect();
}

// Scroll `range`, which is in `article`, to the center of the viewport.
function scrollToRange(article, range) {
  // An off-screen article has a placeholder height, which would change after the scroll and displace the range.
  article.style.contentVisibility = "visible";
  let precedingHeight = 0;
  let sibling = article.previousElementSibling;
  while (sibling && precedingHeight < innerHeight) {
    if (!sibling.hidden) {
      sibling.style.contentVisibility = "visible";
      precedingHeight += sibling.offsetHeight;
    }
    sibling = sibling.previousElementSibling;
  }
  scrollBy(0, getRangeBounds(range).top - innerHeight / 2);
}
