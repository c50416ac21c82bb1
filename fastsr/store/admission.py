"""Which scenes may join a store: their names, their bands, their quantity and their channels."""

import unicodedata
from collections.abc import Collection

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import places_of
from fastsr.optics.wavelengths import describe_wavelengths, same_wavelengths
from fastsr.store.folder import DOCUMENT, Folder, LocalFolder
from fastsr.store.root import Common


def folded(name: str) -> str:
    """Names that this makes equal are one name on Windows or on macOS."""
    return unicodedata.normalize("NFC", name).casefold().rstrip(". ")


def check_names(folder: Folder, names: Collection[str], scenes: Collection[str]) -> None:
    """Refuse names that would take the place of anything but the ``scenes`` of exactly those names."""
    present = {folded(name): name for name in (*folder.names(), *scenes)}
    for name in names:
        if folded(name) in ("", DOCUMENT) or name.startswith((".", "__")) or set(name) & set("/\\"):
            raise FastsrError(f"{name!r} cannot be the name of a scene in zarr. Rename its source.")
        other = present.get(folded(name))
        if other is None or name in scenes:
            continue
        if other in scenes:
            raise FastsrError(
                f"The store {folder} has a scene {other}, and some disks take {name} for the same name. "
                f"Rename the source: to {other} if it should replace that scene."
            )
        if isinstance(folder, LocalFolder):  # In a bucket, it is what an interrupted move left of this scene.
            raise FastsrError(
                f"{folder}/{other} is not a scene, and fastsr will not replace it. Move it away."
            )


def _responses_in_words(common: Common) -> str:
    if not common.channels:
        return "no responses"
    return f"{common.channels}-channel {common.response_encoding or 'linear'} responses"


def _conflict(old: Common, new: Common) -> str | None:
    """Why new scenes cannot join the old ones, and the cure."""
    if not same_wavelengths(np.array(old.wavelengths), np.array(new.wavelengths)):
        have, bring = (describe_wavelengths(np.array(common.wavelengths)) for common in (old, new))
        return f"has {have}, and the new scenes have other wavelengths ({bring}). Use --resample"
    if new.quantity not in (None, old.quantity):
        have = old.quantity or "an unknown quantity"
        return f"holds {have}, and the new scenes hold {new.quantity}. Check --quantity"
    if (old.channels, old.response_encoding) != (new.channels, new.response_encoding):
        have, bring = map(_responses_in_words, (old, new))
        return f"has {have}, and the new scenes have {bring}. Check --responses"
    if old.capture != new.capture:
        return "has responses that were stacked or corrected otherwise. Check --stack, --dark and --flat"
    if old.channel_names and new.channel_names and not places_of(old.channel_names, new.channel_names):
        have, bring = (", ".join(common.channel_names) for common in (old, new))
        return f"has the channels {have}, and the new scenes have {bring}. Rename them"
    return None


def agreed(folder: Folder, old: Common, new: Common, replacing_all: bool) -> Common:
    """What the scenes will share once the new ones are in. It can change only if no old scene stays."""
    conflict = _conflict(old, new)
    if conflict and not replacing_all:
        raise FastsrError(f"The store {folder} {conflict}, or give another --store.")
    if conflict:
        return new
    return old._replace(channel_names=old.channel_names or new.channel_names) if replacing_all else old
