"""Question generation: the quizzer, its answer selectors, and the rule-based English question generator."""
