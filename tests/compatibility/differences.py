"""Compares the JSON of a release with today's."""


def differences(released, now, place=""):
    """What a script that reads the release's JSON would miss. It does not mind more keys."""
    if isinstance(released, dict) and isinstance(now, dict):
        for key, value in released.items():
            yield from differences(value, now.get(key, "missing"), f"{place}.{key}")
    elif isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        for index, pair in enumerate(zip(released, now, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif released != now:
        yield f"{place}: was {released}, is {now}"
