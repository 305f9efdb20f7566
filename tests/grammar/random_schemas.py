"""Seeded JSON schemas that use every keyword that is enforced."""

NAMES = ["a", "name", "type", "two words", "é", 'q"uote', "back\\slash", "$ref", "properties"]
PATTERNS = [r"^[A-Z]{2}-\d{3}$", r"^é.{0,3}$", r"^(ab|c)+$", r"[^a]\s?x", r"^\w+@\w\.org$"]
FORMATS = ["date", "date-time", "time", "uuid", "ipv4", "ipv6", "email"]


def random_schema(random):
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/maybe"}}}
    definitions = {
        "maybe": {"anyOf": [{"type": "null"}, node | {"required": ["next"]}]},
        "plain": _scalar(random),
        "unused": {"not": {}},
    }
    return _container(random, 2) | {"$defs": definitions}


def _value(random, depth):
    if depth > 0 and random.random() < 0.4:
        return _container(random, depth - 1)
    return random.choice(
        [
            *(_scalar(random) for _ in range(8)),
            {"$ref": random.choice(["#/$defs/maybe", "#/$defs/plain"]), "description": "Any."},
            {"anyOf": [_scalar(random), _scalar(random)]},
            {"oneOf": [{"type": "boolean"}, {"type": "integer"}]},
            {"allOf": [_scalar(random)]},
            {"type": "string", "anyOf": [{"maxLength": 1}, {"format": "uuid"}]},
        ]
    )


def _scalar(random):
    low = random.randint(-20, 20)
    return random.choice(
        [
            {"type": "string"},
            {
                "type": "string",
                "minLength": random.randint(0, 3),
                "maxLength": random.randint(3, 9),
            },
            {"maxLength": 2},
            {"type": "string", "pattern": random.choice(PATTERNS)},
            {"type": "string", "format": random.choice(FORMATS)},
            {"type": "integer"},
            {"type": "integer", "minimum": low, "exclusiveMaximum": low + random.randint(1, 200)},
            {"type": "integer", "minimum": low, "maximum": low + 30, "multipleOf": 7},
            {"type": "number"},
            {"type": "number", "exclusiveMinimum": low / 8, "maximum": low / 8 + 0.3},
            {"type": "boolean"},
            {"type": ["string", "null"], "maxLength": 3},
            {"type": "string", "enum": ["red", "grün", 'a "b"', "line\n", 3, None]},
            {"enum": [1.5, None, [1, 2], {"b": 1, "a": "/"}]},
            {"const": "视"},
        ]
    )


def _container(random, depth):
    names = random.sample(NAMES, random.randint(1, 3))
    properties = {name: _value(random, depth) for name in names}
    required = random.sample(names, random.randint(0, len(names)))
    least = random.randint(0, 2)
    return random.choice(
        [
            {"type": "object", "properties": properties, "required": required},
            {"properties": properties, "required": names, "additionalProperties": False},
            {"type": "object", "properties": properties, "required": [*required, "unlisted"]},
            {"type": "object", "properties": properties, "minProperties": 1},
            {"type": "object", "additionalProperties": _scalar(random), "maxProperties": 2},
            {"type": "object", "patternProperties": {"^x[0-9]$": _scalar(random)}},
            {"type": "object", "propertyNames": {"maxLength": 2}, "minProperties": 1},
            {"type": "array", "items": _value(random, depth), "minItems": least, "maxItems": 3},
            {"type": "array", "prefixItems": list(properties.values()), "minItems": len(names)},
        ]
    )
