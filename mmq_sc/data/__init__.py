"""The two nouns: samples with their recipe, and the cohort with its schema."""
