"""UCI, USI and GTP: the engine as a GUI sees it, and outside engines as match players."""
