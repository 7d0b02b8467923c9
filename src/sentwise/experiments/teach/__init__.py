"""Fine-tuning a chat model on documents, and measuring its closed-book accuracy and its forgetting."""
