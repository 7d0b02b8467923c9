"""The torch networks that the splitter, the span network and the tagger share, and their ONNX export.

Stored models depend on the names of submodules (state-dict keys) and of ONNX inputs, outputs and initializers.
"""
