"""MMMU, MMMU-Pro, BLINK, MuirBench and any file in VLMEvalKit's form, on one base."""
