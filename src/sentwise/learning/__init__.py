"""Training of splitters and segmenters: knowledge graph verbalization, networks, trainers and bootstrapping."""
