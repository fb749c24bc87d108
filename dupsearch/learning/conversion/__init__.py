"""Between transformers checkpoints and the files of a model folder."""
