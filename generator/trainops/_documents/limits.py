"""Bounds on untrusted input, each well above real use."""

FILE_BYTES = 16 * 1024 * 1024
NESTING = 128
NODES_PER_FILE = 2_000_000  # counted with aliases expanded
NODES_FROM_ALIASES = 200_000
CHARACTERS_PER_VALUE = 64  # long text counts as several values

BASE_DEPTH = 64  # kustomizations inside one another
KUSTOMIZATIONS_PER_BUILD = 10_000  # counted each time that one is applied
OBJECTS_PER_BUILD = 100_000
VALUES_PER_BUILD = 2_000_000  # read, generated or patched in, each time that they are
WORK_PER_BUILD = 10_000_000  # a unit takes about a microsecond; patching one object counts about 100
COPIED_NODES = 1_000_000  # by the JSON patches, replacements and vars of one build
PATTERN_LENGTH = 2_000  # of a regular expression in a target
PATTERN_WORK = 30_000_000  # in one build; each part of a pattern that is tried on a character counts 1
SWEEP_POINTS = 1_000
