"""What the settings and route models share: forgiving spelling, and errors in one line."""

import re
from functools import lru_cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from trundle_host.common.text import number, quote, suggest
from trundle_host.errors import TrundleError


@lru_cache(maxsize=1024)  # A large file has the same few keys a million times.
def key_name(key: str) -> str:
    """One spelling for `Track_M`, `track-m`, `trackM` and `Track m`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key.strip())
    return re.sub(r"[\s_-]+", "_", words).casefold()


def _as_number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number")
    return number(value) if isinstance(value, str) else value


def _as_word(value: object) -> object:
    return value.strip().casefold() if isinstance(value, str) else value


Numeric = BeforeValidator(_as_number)
Word = BeforeValidator(_as_word)
Number = Annotated[float, Numeric]
Whole = Annotated[int, Numeric]
Flag = Annotated[bool, Word]


class Model(BaseModel):
    """Takes keys in any letter case, and refuses unknown ones with a suggestion."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known: dict[str, Any] = {}
        fields = cls.model_fields
        for key, value in data.items():
            name = key if key in fields else key_name(key)
            if name not in fields:
                raise key_error(key, "unknown key" + cls.hint(name))
            if name in known:
                raise key_error(key, "given twice")
            known[name] = value
        return {name: value for name, value in known.items() if value not in (None, "")}

    @classmethod
    def hint(cls, key: str) -> str:
        return suggest(key, cls.model_fields) or f"; the keys are {', '.join(cls.model_fields)}"


AnyModel = TypeVar("AnyModel", bound=Model)


def checked(model: type[AnyModel], keys: Any, place: str) -> AnyModel:
    """Make a model from a user's keys. A bad value raises a TrundleError that names `place`."""
    try:
        return model.model_validate(keys)
    except ValidationError as error:
        raise refusal(error, place) from None


def refusal(error: ValidationError, place: str) -> TrundleError:
    """The first problem as one line: the place, the keys that lead to it, and the cause."""
    keys, cause = first_problem(error)
    name = ".".join(str(key)[:40] for key in keys)
    return TrundleError(": ".join(filter(None, (place, name, cause))))


def key_error(key: str, cause: str) -> PydanticCustomError:
    """The error for a model's own validator to raise when one of its keys is wrong."""
    return PydanticCustomError("key", "{cause}", {"key": key, "cause": cause})


def first_problem(error: ValidationError) -> tuple[tuple[int | str, ...], str]:
    """The keys that lead to the first bad value, and what is wrong with it."""
    problem = error.errors(include_url=False)[0]
    place, context, value = problem["loc"], problem.get("ctx", {}), problem["input"]
    match problem["type"]:
        case "key":
            return (*place, context["key"]), context["cause"]
        case "value_error":
            return place, str(context["error"])
        case "missing":
            return place, "is missing"
        case "greater_than_equal":
            return place, f"must be at least {context['ge']:g}, not {quote(value)[1:-1]}"
        case "less_than_equal":
            return place, f"must be at most {context['le']:g}, not {quote(value)[1:-1]}"
        case "model_type":
            return place, f"must hold keys and values, not {quote(value)}"
    return place, f"{problem['msg'].replace('Input should', 'must')}, not {quote(value)}"
