"""Inference code that the bundled networks share: word encoding and the ONNX Runtime session."""
