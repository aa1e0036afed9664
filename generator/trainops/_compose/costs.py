"""What each piece of a build counts against `limits.WORK_PER_BUILD`. One step takes about a microsecond."""

from trainops._documents import limits

# Steps for one of these.
SETTING = 20  # an entry of a kustomization
SETTING_VALUE = 5  # a value in a file of settings, which is read with its origins and checked
WARNING = 5
ADD_OBJECT = 10
SWEEP_OBJECT = 15  # a look at an object, by a transformer that looks at them all
INDEX_OBJECT = 5
MATCH_OBJECT = 2  # trying a target on an object
EDIT_OBJECT = 60
MERGE_VALUE = 3
PARSE_VALUE = 20  # a value of the JSON or YAML that a string holds
PATH_STEP = 3
JSON_OPERATION = 2
JSON_POINTER = 5
IMAGE_CHANGE = 5
REFERENCE = 10

# How many of these make one step.
IMAGE_RULES_TRIED = 2
FIELD_STEPS_READ = 4
VALUES_WALKED = 8
VALUES_COPIED = 16
KEYS_COPIED = 32
TUPLE_ITEMS_COPIED = 64
CHARACTERS_COPIED = 64

FIELD_STEPS_PER_SWEEP = 256  # field paths with this many steps in all cost as much as one more sweep

# Counted against `limits.VALUES_PER_BUILD`.
CHARACTERS_PER_VALUE = limits.CHARACTERS_PER_VALUE
OBJECT_HEADER_VALUES = 4  # apiVersion, kind and metadata, with the map around them
