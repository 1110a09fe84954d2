"""Training by self-play. Importing this package does not load TensorFlow."""
