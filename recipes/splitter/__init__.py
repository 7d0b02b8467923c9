"""The recipe for the bundled splitter: a RoBERTa teacher, distilled into a small LSTM."""
