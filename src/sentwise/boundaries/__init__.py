"""Sentence boundary detection: rules for document structure, and a small learned classifier for prose.

The modules that have a .pxd file are typed Python, compiled by Cython. In processing order:

- `alphabet` encodes each character as a one-byte code.
- `structure.blocks` parses lines into blocks, and `structure.inline` masks the markup in each paragraph.
- `words` lists a paragraph's word offsets, and the gaps between words at which a sentence could end.
- `scan` visits those gaps, and `decisions` accepts or rejects each: `gaps`, `lexicon` and `features` describe a
  candidate, and `network` scores it. `units` records the sentences.
- `document` runs those steps over a text, in the buffers of a `workspace`.
- `kernel`, `batch` and `incremental` are the Python interfaces for one text, for many texts and for streams.

After changing one of them, run `python setup.py build_ext --inplace`.
"""
