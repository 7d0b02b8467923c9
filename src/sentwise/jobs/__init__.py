"""Jobs convert documents to output rows. The CLI and corpus runs share them, so both write the same rows."""
