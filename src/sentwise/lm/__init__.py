"""Language models, local or remote: loading, chat templates, inference and training."""
