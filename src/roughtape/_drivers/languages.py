"""Which files are an agent's code."""

_LANGUAGES = (
    ("*.py", "*.so", "*.so.*"),
    (*(f"*.{m}{s}" for m in ("", "m", "c") for s in ("js", "ts")), "*.wasm", "package.json"),
    ("*.rb",),
    ("*.pl", "*.pm"),
    ("*.php",),
    ("*.lua",),
    ("*.r",),
    ("*.jl",),
    ("*.java", "*.jar", "*.class"),
)

# From a script's suffix to the names of the files that it may load, in lower case. A shell script
# gets none: those beside it tend to hold keys, and the commands that name a seed.
CODE_PATTERNS: dict[str, tuple[str, ...]] = {".sh": (), ".awk": ()} | {
    pattern[1:]: language
    for language in _LANGUAGES
    for pattern in language
    if pattern.startswith("*.") and not pattern.startswith("*.so")
}
