"""What `--features`, `--text` and `--encoder` ask for, read as one table of numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from jaxcrowd.errors import InputError
from jaxcrowd.features import embeddings, encoders, images, tables, texts
from jaxcrowd.features.embeddings import DEFAULT_IMAGE_SIZE
from jaxcrowd.features.encoders import Encoder
from jaxcrowd.features.pixels import PixelFormat
from jaxcrowd.features.tables import ItemFeatures
from jaxcrowd.features.texts import Texts
from jaxcrowd.io import names
from jaxcrowd.io.formats.sources import Source
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import listing
from jaxcrowd.io.options import as_names
from jaxcrowd.numerics.codes import unused


class FeatureRequest(NamedTuple):
    """The three flags, as a verb takes them."""

    features: Source = None
    text: str | Sequence[str] | None = None
    encoder: str | None = None

    @property
    def needs_encoder(self) -> bool:
        return self.text is not None or self.encoder is not None

    @property
    def text_columns(self) -> list[str]:
        return list(as_names(self.text))


class Encoded(NamedTuple):
    """Features whose last columns are embeddings, and what those were made from."""

    features: ItemFeatures
    encoder: Encoder
    texts: Texts | None = None
    naming: str | None = None
    form: PixelFormat = PixelFormat(None, None)


def read_encoded(
    job: Job, request: FeatureRequest, image_size: int = DEFAULT_IMAGE_SIZE, *, all_items: bool
) -> Encoded:
    """Without `all_items`, those that have neither answers nor gold are not embedded."""
    source, wanted = request.features, request.text_columns
    if images.is_folder(source):
        if wanted:
            raise InputError(f"{source} is a folder of images, which cannot be used with --text")
        return _encoded_images(job, request, all_items, image_size)
    found, numbers = texts.from_list(source), None
    if found is None:
        found, numbers = _texts_and_numbers(job, source, wanted)
    elif wanted:
        raise InputError("the features are texts already, so have no columns; leave out `text`")
    # Ids that do not match are refused now, not after minutes of embedding.
    tables.check_ids(job.items, found.items, len(found.cells), found.name)
    if found.joined().drop_nulls().n_unique() == 1:
        raise InputError(f"every item has the same text in {listing(found.cells.columns)}")
    needed = None if all_items or numbers else _is_labelled(job, found.row_names)
    encoder = encoders.find_encoder(request.encoder, "text")
    features = embeddings.of_texts(found, encoder, needed)
    if numbers is not None:
        features = embeddings.beside(numbers, features, tables.fill_values(features))
    return Encoded(features, encoder, found)


def _texts_and_numbers(
    job: Job, source: Source, wanted: list[str]
) -> tuple[Texts, ItemFeatures | None]:
    source, table = tables.opened(source, job.encoding, job.limits)
    if not wanted:
        titles = [*(table.frame.columns if table else ()), *job.item_data.columns]
        raise InputError(
            "--encoder needs --text COLUMN, or a folder of images as --features"
            + (f". The items have the columns {listing(titles, limit=30)}" if titles else "")
        )
    if table and (titles := texts.find_columns(table.frame.columns, wanted) or []):
        found, numbers = texts.from_table(table, titles, job.item_column, None)
        if not tables.varies(numbers).any():
            return found, None
        numbers = tables.usable(numbers)
        shown = listing(numbers.columns or ())
        notice = f"the numbers in {shown} are features too; --items would give the text alone"
        return found, numbers.changed(notice)
    found = texts.from_job(job, wanted, table)
    if source is None:
        return found, None
    numbers = tables.usable(tables.features_in(table or source, item=job.item_column))
    tables.check_ids(job.items, numbers.items, len(numbers.values), numbers.name)
    return found, numbers


def _is_labelled(job: Job, items: pl.Series) -> np.ndarray:
    known = [job.items, *([job.question.known.items] if job.question.known else [])]
    rows = np.concatenate([names.lookup(items, each) for each in known])
    return np.isin(np.arange(len(items)), rows)


def _encoded_images(job: Job, request: FeatureRequest, all_items: bool, size: int) -> Encoded:
    folder = images.ImageFolder(request.features)
    position, naming = folder.find(job.items, job.item_data)
    items, position = job.items.filter(position >= 0), position[position >= 0]
    spare = unused(position, len(folder.paths))
    notices = folder.unread() + ([] if all_items else images.unused(len(spare)))
    if all_items and len(spare) and (ids := folder.ids(naming)) is not None:
        items = names.concatenated([items, names.narrowed(ids.gather(spare))])
        position = np.concatenate([position, spare])
    paths = [folder.paths[n] for n in position]
    form, remarks = images.choose_format(paths)
    encoder = embeddings.image_encoder(request.encoder, images.longest_side(paths), size)
    values, said = embeddings.of_images(paths, form, encoder)
    features = ItemFeatures(values, items, None, str(request.features), said + remarks + notices)
    return Encoded(features, encoder, None, naming, form)
