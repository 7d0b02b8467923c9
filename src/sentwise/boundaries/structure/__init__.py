"""Rule-based document structure: CommonMark and GFM blocks, and the inline markup of a paragraph."""
