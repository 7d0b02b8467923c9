"""The index of statements: storage, ranking and answering."""
