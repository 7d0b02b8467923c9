const ARM_DESCRIPTIONS = {
  base: "The model before fine-tuning.",
  quiz: "The fine-tuned model in this directory.",
  raw: "A control trained on the raw text.",
  random: "A control trained on cues for random spans.",
  tails: "A control trained on cues for tails.",
  rows: "A control trained on the examples from --rows.",
  ask: "Not a fine-tuned model: the command sentwise ask, which retrieves from the documents.",
};
const METRIC_DESCRIPTIONS = {
  contains: "The percentage of predictions that contain a gold answer as whole words, ignoring case, punctuation and articles. " +
    "These are the predictions marked correct. The verdict uses this metric, because it does not penalize long answers.",
  exact: "The percentage of predictions that are a gold answer and nothing more.",
  F1: "The word overlap of the prediction and the gold answer, from 0 to 100. A wrong answer can get partial credit, " +
    "and a correct full sentence scores low, so F1 also rises when a model only learns to answer briefly.",
  abstains: "The percentage of the unanswerable questions to which the reply is “I don't know”. On any other question, that reply scores 0.",
  loss: "The cross-entropy on unrelated prose, in nats per token. Lower is better: an increase over base measures forgetting.",
  lead: "The score of quiz minus that of another arm, in points, with a paired 95% confidence interval. " +
    "If the interval includes zero, the lead may be due to chance.",
};
const ALL_QUESTIONS = "";

const { base, quiz } = data.arms;
const arms = data.ask ? { ...data.arms, ask: data.ask } : data.arms;
const armNames = Object.keys(arms);

function getIntervalClass({ low, high }) {
  if (low > 0) return "positive";
  return high < 0 ? "negative" : "";
}

function formatInterval({ low, high }) {
  return `${formatSigned(low)} to ${formatSigned(high)}`;
}

// Return the nodes for `text`, in which backticks delimit code.
function renderInlineCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? createElement("code", {}, part) : part));
}

function renderFinding({ subject, outcome, summary, evidence }) {
  return createElement("p", { id: subject, className: subject === "recall" ? "headline" : "" },
    createElement("b", { className: outcome }, summary), " ", renderInlineCode(evidence));
}

// Return the quiz arm's lead in `metric` over each other arm.
function renderLeads(metric) {
  return armNames.filter((armName) => arms[armName].quiz_minus).map((armName) => {
    const lead = arms[armName].quiz_minus[metric];
    return createElement("div", { className: `lead ${getIntervalClass(lead)}` },
      `${formatSigned(lead.difference)} over ${armName} `,
      lead.low == null ? "" : createElement("span", {}, `(${formatInterval(lead)})`));
  });
}

function renderScoreTable() {
  const rows = Object.entries(arms).map(([armName, arm]) => [
    armName,
    ...[arm.contains, arm.exact, arm.f1].map((score) => score.toFixed(1)),
    arm.unanswerable_abstained?.toFixed(1) ?? "",
    arm.other_loss?.toFixed(2) ?? "",
    ...["contains", "f1"].map((metric) => (arm === quiz ? renderLeads(metric) : [])),
  ]);
  return createTable(["arm", "contains", "exact", "F1", "abstains", "loss", "lead in contains", "lead in F1"], rows);
}

function renderDefinitions() {
  const armEntries = Object.entries(ARM_DESCRIPTIONS).filter(([armName]) => armName in arms);
  const entries = [...Object.entries(METRIC_DESCRIPTIONS), ...armEntries];
  return createElement("dl", {},
    entries.flatMap(([term, description]) => [createElement("dt", {}, term), createElement("dd", {}, description)]));
}

function renderPrediction([armName, { text, is_correct: isCorrect, abstains }]) {
  let mark = createElement("span", { className: "negative" }, "✗ wrong");
  if (isCorrect) mark = createElement("span", { className: "positive" }, "✓ correct");
  else if (abstains) mark = createElement("span", {}, "– abstains");
  return createElement("p", { className: "prediction" }, mark, createElement("span", {}, `${armName}: ${text || "(empty)"}`));
}

function renderQuestion({ question, answers, topic, replies: predictions }, plainPrediction) {
  const expected = answers.length ? `Gold answer: ${answers.join(" | ")}` : "The documents do not say.";
  return createElement("article", {},
    createElement("p", {}, createElement("b", {}, question)),
    createElement("p", { className: "note" }, (topic ? `${topic}. ` : "") + expected),
    Object.entries(predictions).map(renderPrediction),
    plainPrediction ? createElement("p", { className: "note" }, `quiz, when not asked to be brief: ${plainPrediction}`) : "");
}

function renderChat({ request, ...responses }) {
  return createElement("article", {},
    createElement("p", {}, createElement("b", {}, request)),
    Object.entries(responses).map(([armName, text]) =>
      createElement("p", { className: "prediction" }, createElement("span", {}, armName), createElement("span", {}, text))));
}

function renderCollapsedSection(id, title, children) {
  if (!children.length) return "";
  return createElement("details", { id }, createElement("summary", {}, `${title} (${formatNumber(children.length)})`), children);
}

const articles = data.items.map((item, index) => renderQuestion(item, data.plain_replies[index]));

function renderFilter() {
  const createOption = (value, label, count) => createElement("option", { value }, `${label} (${formatNumber(count)})`);
  const armOptions = ["quiz", ...armNames.filter((armName) => armName !== "quiz")].map((armName) =>
    createOption(armName, `missed by ${armName}`, data.items.filter(({ replies }) => !replies[armName].is_correct).length));
  const select = createElement("select", { id: "filter", autocomplete: "off" },
    createOption(ALL_QUESTIONS, "all questions", data.items.length), armOptions);
  select.addEventListener("change", () => {
    data.items.forEach(({ replies }, index) => {
      articles[index].hidden = select.value !== ALL_QUESTIONS && replies[select.value].is_correct;
    });
  });
  return createElement("div", { className: "controls" }, createElement("label", {}, "Show ", select));
}

document.body.append(
  ...data.verdict.map(renderFinding),
  createElement("p", {}, renderName(data.model),
    ` was fine-tuned on ${formatCount(quiz.tokens, "token")} from ${formatCount(data.documents, "document")}. ` +
    `Its loss on unrelated prose changed from ${base.other_loss.toFixed(2)} to ${quiz.other_loss.toFixed(2)} nats per token. ${data.asked}`),
  renderScoreTable(),
  renderDefinitions(),
  renderCollapsedSection("chats", "Replies to ordinary requests", data.chats.map(renderChat)),
  renderCollapsedSection("unanswerable", "Questions that the documents do not answer", data.unanswerable_items.map((item) => renderQuestion(item))),
  createElement("h2", {}, data.items.length < data.questions ? `The first ${formatNumber(data.items.length)} questions` : "The questions"),
  renderFilter(),
  createElement("section", { id: "questions" }, articles),
);
