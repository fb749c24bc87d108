"""Writes a new model folder whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dupsearch.errors import InputError, StorageError
from dupsearch.runtime.folder import ModelFolder


def require_free(output: Path) -> None:
    """An archive may depend on the model that is there."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists already. Name a new folder for the model.")


@contextmanager
def new_folder(output: Path) -> Iterator[Path]:
    """Yield a draft that becomes `output` when the block ends well."""
    require_free(output)
    output = output.resolve()
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as holder:
            (draft := Path(holder) / output.name).mkdir()
            yield draft
            if output.exists():
                output.rmdir()
            draft.rename(output)
    except OSError as error:
        raise StorageError(f"Cannot write {output}: {error.strerror or error}.") from error


def copy_network(source: ModelFolder, network: str, folder: Path) -> None:
    tokenizer, *others = source.files(network)
    put_tokenizer(folder, network, tokenizer.read_bytes())
    for file in others:
        shutil.copyfile(file, folder / file.name)


def copy_model(source: ModelFolder, folder: Path) -> None:
    for network in source.digests:
        copy_network(source, network, folder)
    if source.screen_file.exists():
        shutil.copyfile(source.screen_file, folder / source.screen_file.name)


def put_tokenizer(folder: Path, network: str, content: bytes) -> Path:
    """The encoder's comes first. The reranker shares it where it can."""
    path = folder / "tokenizer.json"
    if network != "encoder" and path.read_bytes() != content:
        path = folder / f"{network}_tokenizer.json"
    path.write_bytes(content)
    return path


def save_model(model: ModelFolder, folder: Path, origin: str) -> None:
    """Write the settings, and a card that says where the model comes from. It quotes no rows."""
    replace(model, path=folder, name=folder.name).save()
    card = f"# {folder.name}\n\nA dupsearch model folder. {origin}\n\nThe terms of what it was made from apply to it.\n"
    (folder / "README.md").write_text(card, encoding="utf-8")
