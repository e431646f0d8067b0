"""A world's order types, written once: its parser and all its order schemas come from them.

An order type is a tagged struct, and each of its keys is annotated with `order_key`.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar, get_args

import msgspec
from msgspec import Meta, inspect

from roughtape._core import orders
from roughtape._core.foreign_keys import UNSUPPORTED_KEY, foreign_key_hint
from roughtape._core.jsonio import Json
from roughtape._core.tools import Arguments, Refusal

# From this revision of the protocol, an instruction that is not honoured is refused.
_STRICT_REVISION = 2

Reader = Callable[[Json, str], Any]


def order_key(
    code: str,
    description: str = "",
    *,
    since: int = 1,
    was: Any = None,
    read: Reader | None = None,
    **bounds: Any,
) -> Meta:
    """Describe a key: the code that refuses a bad value, and the revision that brought it.

    The value is read as its annotation and `bounds` say, unless `read` is given. A key whose type
    is None is refused, with its description as the message. `was` is its annotation before `since`.
    """
    extra = {"code": code, "since": since, "was": was, "read": read}
    return Meta(description=description or None, extra=extra, **bounds)


ClientId = Annotated[
    str,
    order_key(
        "bad_client_order_id",
        "Makes a retry safe.",
        read=lambda order, _: orders.client_order_id(order),
        max_length=orders.MAX_CLIENT_ID_CHARS,
    ),
]
Weight = Annotated[
    float,
    order_key(
        "bad_weight",
        "A share of equity. Below 0 is short.",
        read=lambda order, _: orders.target_weight(order),
        ge=-orders.MAX_WEIGHT,
        le=orders.MAX_WEIGHT,
    ),
]


class Order(msgspec.Struct, frozen=True, kw_only=True, tag_field="type"):
    """Base of every order type. Its keys are checked in the order in which they are declared."""

    # The revision of the protocol that brought the type.
    since: ClassVar[int] = 1


class CancelOrder(Arguments, frozen=True, kw_only=True):
    """Give one of the two."""

    order_id: int | None = None
    client_order_id: str | None = None


O = TypeVar("O", bound=Order)  # noqa: E741


class _Key(NamedTuple):
    name: str
    annotation: Any
    default: Any
    code: str
    since: int
    read: Reader
    # It is declared only so that it is refused.
    barred: bool
    was: "_Key | None"


class OrderTypes(Generic[O]):
    """The orders that `place_order` takes. `code` refuses a `type` that is none of them."""

    def __init__(self, types: Sequence[type[O]], code: str) -> None:
        self.types = types
        self._code = code
        self._keys = {kind: _keys_of(kind) for kind in types}
        self._asset_code = next(key.code for key in self._keys[types[0]] if key.name == "asset")
        # Each order, and each run, asks for these again.
        self.arguments = cache(self._arguments)
        self._keys_at, self._by_tag = cache(self._keys_of_revision), cache(self._tags_of_revision)

    def read(self, order: Json, assets: Sequence[str], revision: int) -> O:
        """The order as its type, or a Refusal whose code names the mistake."""
        kinds = self._by_tag(revision)
        # An order that names another one, in place of an asset, is the exception.
        named = kinds.get(orders.type_named(order))
        values: Json = {}
        if named is None or "asset" in named.__struct_fields__:
            values["asset"] = orders.one_of(order, "asset", assets, self._asset_code)
        kind = named or kinds[orders.one_of(order, "type", list(kinds), self._code)]
        keys = self._keys_at(kind, revision)
        hint = ""
        if revision >= _STRICT_REVISION:
            taken = [key.name for key in keys if not key.barred]
            tag = str(kind.__struct_config__.tag)
            hint = foreign_key_hint(order, tag, taken, self._types_taking)
        try:
            for key in keys:
                wanted = key.name in order or key.default is msgspec.NODEFAULT
                if wanted and key.name not in values:
                    values[key.name] = key.read(order, key.name)
            made = kind(**values)
        except Refusal as refusal:
            raise Refusal(refusal.code, f"{refusal.message} {hint}".rstrip()) from None
        if hint:
            raise Refusal(UNSUPPORTED_KEY, hint)
        return made

    def _arguments(self, revision: int) -> type[Arguments]:
        """The types as one flat table, since providers refuse a tool whose top is a union."""
        kinds = self._by_tag(revision)
        uses: dict[str, list[_Key]] = {}
        for kind in kinds.values():
            for key in self._keys_at(kind, revision):
                if not key.barred:
                    uses.setdefault(key.name, []).append(key)
        tags: Any = Literal[tuple(kinds)]
        fields: list[Any] = [("type", tags) if len(kinds) > 1 else ("type", tags, *kinds)]
        for name, (first, *others) in uses.items():
            if len(others) + 1 == len(kinds) and all(k.default == first.default for k in others):
                fields.append((name, first.annotation, msgspec.field(default=first.default)))
            else:
                fields.append((name, first.annotation | None, None))
        fields.sort(key=lambda field: field[0] != "asset")
        made: Any = msgspec.defstruct("PlaceOrder", fields, bases=(Arguments,), kw_only=True)
        return made  # type: ignore[no-any-return]

    def _keys_of_revision(self, kind: type[O], revision: int) -> list[_Key]:
        keys = (key if key.since <= revision else key.was for key in self._keys[kind])
        return [key for key in keys if key]

    def _types_taking(self, name: str) -> list[str]:
        return [
            str(kind.__struct_config__.tag)
            for kind, keys in self._keys.items()
            if any(key.name == name and not key.barred for key in keys)
        ]

    def _tags_of_revision(self, revision: int) -> dict[str, type[O]]:
        return {str(k.__struct_config__.tag): k for k in self.types if k.since <= revision}


def _keys_of(kind: type[Order]) -> list[_Key]:
    return [_key(field.name, field.type, field.default) for field in msgspec.structs.fields(kind)]


def _key(name: str, annotation: Any, default: Any) -> _Key:
    info = inspect.type_info(annotation)
    if isinstance(info, inspect.UnionType):
        info = next(each for each in info.types if isinstance(each, inspect.Metadata))
    assert isinstance(info, inspect.Metadata) and info.extra, f"{name} needs order_key"
    code, since, was = info.extra["code"], info.extra["since"], info.extra["was"]
    read = info.extra["read"] or _reader(info, code, _literals(annotation))
    barred = isinstance(info.type, inspect.NoneType)
    if was is not None:
        was = _key(name, was, None if type(None) in get_args(was) else msgspec.NODEFAULT)
    return _Key(name, annotation, default, code, since, read, barred, was)


def _literals(annotation: Any) -> list[str]:
    """In their declared order, which refusals repeat and msgspec does not keep."""
    if isinstance(annotation, str):
        return [annotation]
    return [value for part in get_args(annotation) for value in _literals(part)]


def _reader(info: inspect.Metadata, code: str, options: list[str]) -> Reader:
    def read(order: Json, key: str) -> Any:
        match info.type:
            case inspect.IntType(ge=int(low), le=int(high)):
                return orders.whole_number(order, key, low, high, code)
            case inspect.LiteralType():
                return orders.one_of(order, key, options, code)
            case inspect.BoolType():
                return orders.flag(order, key, code)
        raise Refusal(code, (info.extra_json_schema or {})["description"])

    return read
