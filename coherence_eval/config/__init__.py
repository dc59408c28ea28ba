"""Options, presets and credentials."""
