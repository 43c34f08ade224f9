"""The one place that looks at a sample, and yields a specification or a refusal."""
