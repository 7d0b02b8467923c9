// The smallest half-range of the axis of score differences.
const MIN_AXIS_LIMIT = 0.02;
// The axis extends this percentage of the plot's width to each side of its center.
const AXIS_HALF_WIDTH_PERCENT = 48;
// The smallest p-value that is printed as a number.
const MIN_PRINTED_P_VALUE = 0.001;
const COUNT_LABELS = { cut_off: "truncated", filtered: "filtered", refused: "refused", empty_answers: "empty" };
const VERDICT_CLASSES = { helps: "positive", hurts: "negative" };

const formatPercent = (fraction) => (100 * fraction).toFixed(1);
const formatSignedPercent = (fraction) => formatSigned(100 * fraction);
const renderValue = (value) => createElement("pre", {}, typeof value === "string" ? value : JSON.stringify(value));

function formatPValue(pValue) {
  return pValue < MIN_PRINTED_P_VALUE ? `p < ${MIN_PRINTED_P_VALUE}` : `p = ${pValue.toFixed(3)}`;
}

// Format `fraction` in whole percent, without rounding a positive value to zero.
function formatRate(fraction) {
  return fraction > 0 && fraction < 0.01 ? "under 1%" : `${(100 * fraction).toFixed(0)}%`;
}

function formatDifference(arm) {
  if (arm.difference == null) return "";
  const interval = arm.low == null ? "" : ` (${formatSignedPercent(arm.low)} to ${formatSignedPercent(arm.high)})`;
  return `${formatSignedPercent(arm.difference)}${interval}:`;
}

function renderIntervalPlot(arm, axisLimit) {
  const getOffsetPercent = (value) => 50 + (AXIS_HALF_WIDTH_PERCENT * value) / axisLimit;
  const elements = [createElement("div", { className: "zero-line" })];
  if (arm.low != null) {
    const style = `left:${getOffsetPercent(arm.low)}%;right:${100 - getOffsetPercent(arm.high)}%`;
    elements.push(createElement("div", { className: "confidence-interval", style }));
  }
  if (arm.difference != null) {
    elements.push(createElement("div", { className: "point-estimate", style: `left:${getOffsetPercent(arm.difference)}%` }));
  }
  const axis = createAxis([-axisLimit, 0, axisLimit].map(formatSignedPercent));
  return createElement("div", {}, createElement("div", { className: "interval-plot" }, elements), axis);
}

function renderChangedItem({ plain, marked, improved }) {
  return createElement("details", {},
    createElement("summary", { className: improved ? "positive" : "negative" },
      `item ${marked.item}: ${formatPercent(plain.score)} to ${formatPercent(marked.score)}`),
    createElement("h3", {}, "Gold answer"), renderValue(marked.target),
    createElement("h3", {}, "Answer to the plain prompt"), renderValue(plain.answer),
    createElement("h3", {}, "Answer to the marked prompt"), renderValue(marked.answer),
    createElement("details", {}, createElement("summary", {}, "Marked prompt"), renderValue(marked.prompt)));
}

function renderChangedItems(armName, { up: improvedCount, total: changedCount, shown: items }) {
  const suffix = changedCount > items.length ? ` (the first ${items.length}; all are in answers.jsonl)` : "";
  const summary = `${armName}: ${formatCount(improvedCount, "item")} improved and ${changedCount - improvedCount} regressed${suffix}`;
  return createElement("details", {}, createElement("summary", {}, summary), items.map(renderChangedItem));
}

function renderArmStatistics(arm) {
  const statistics = [
    arm.p_corrected != null && formatPValue(arm.p_corrected),
    ...Object.entries(arm.other_scores ?? {}).map(([metric, score]) => `${metric} ${formatPercent(score)}`),
    arm.extra_prompt_tokens && `${arm.extra_prompt_tokens.toFixed(0)} extra prompt tokens`,
    arm.difference != null && `the delimiter in ${formatRate(arm.wrote_delimiter)} of answers`,
    ...Object.entries(COUNT_LABELS).map(([key, label]) => arm[key] && `${formatNumber(arm[key])} ${label}`),
  ];
  return createElement("div", { className: "note" }, statistics.filter(Boolean).join(" · "));
}

// The table has only three columns, so that the verdict is visible on a narrow viewport.
function renderScoreTable(task) {
  const arms = Object.entries(task.arms);
  const plottedValues = arms.flatMap(([, arm]) => [arm.low, arm.high, arm.difference]);
  const axisLimit = Math.max(MIN_AXIS_LIMIT, ...plottedValues.map((value) => Math.abs(value ?? 0)));
  const rows = arms.map(([armName, arm]) => [
    renderName(armName),
    arm.score == null ? "" : formatPercent(arm.score),
    [
      formatDifference(arm),
      " ",
      createElement("span", { className: `verdict ${VERDICT_CLASSES[arm.verdict] ?? ""}` }, arm.verdict),
      arm.difference == null ? "" : renderIntervalPlot(arm, axisLimit),
      renderArmStatistics(arm),
    ],
  ]);
  const table = createTable(["arm", task.metric, "difference from plain"], rows);
  table.className = "arm-scores";
  return table;
}

function renderExclusionNotice(items, reason) {
  if (!items.length) return "";
  return createElement("p", { className: "negative" }, `Excluded from every arm: ${formatCount(items.length, "item")} ${reason}`);
}

document.body.append(createElement("p", {}, `The delimiter is ${data[0].delimiter}. Scores are in percent. Differences are in percentage points, ` +
  "with 95% confidence intervals. The p-values are corrected for the number of arms in each table."));
for (const { model, tasks, flips: changesByTask } of data) {
  for (const [taskName, task] of Object.entries(tasks)) {
    const changedArms = Object.entries(changesByTask[taskName]).filter(([, changes]) => changes.total);
    document.body.append(
      createElement("h2", {}, renderName(taskName), `: ${formatCount(task.items, "item")}, scored by ${task.metric}`),
      createElement("h3", {}, renderName(model)),
      renderExclusionNotice(task.too_long, "that exceeded the context length in some arm."),
      renderExclusionNotice(task.unfinished,
        "whose response in some arm was truncated, filtered or refused. Rerun the same command to retry with a higher token limit."),
      renderScoreTable(task),
      ...changedArms.map(([armName, changes]) => renderChangedItems(armName, changes)),
    );
  }
}
