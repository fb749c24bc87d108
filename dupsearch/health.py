"""Problems worth telling a user about, each with its remedy."""

from sqlalchemy import Connection

from dupsearch.hardware import cuda_obstacle, has_gpu
from dupsearch.matching.matcher import Matcher
from dupsearch.search.library import gpu_obstacle, package_conflict
from dupsearch.store.settings import read_setting
from dupsearch.store.texts import sample_texts


def script_notes(sql: Connection, matcher: Matcher) -> list[str]:
    sample = sample_texts(sql, 200)
    if 2 * sum(map(matcher.scripts.mostly_foreign, sample)) <= len(sample):
        return []
    return [
        f"Most of this archive is in a script that the model {matcher.model.name} cannot read, so only "
        "questions with the same spelling match. Run: dupsearch model import multilingual -o DIR, "
        "then: dupsearch model use DIR"
    ]


def change_notes(sql: Connection) -> list[str]:
    wanted = read_setting(sql, "next_model")
    if not wanted:
        return []
    return [f"A change of model is unfinished. Carry on with: dupsearch model use {wanted['path'] or 'default'}"]


def device_notes(matcher: Matcher) -> list[str]:
    notes = [package_conflict()]
    if has_gpu() and (obstacle := cuda_obstacle()):
        notes.append(f"The models run on the CPU because {obstacle}.")
    elif matcher.device == "cuda":
        notes.append(gpu_obstacle())
    return [note for note in notes if note]
