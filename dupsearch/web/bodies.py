"""What the API takes, with its limits, and the answers that are not dupsearch's own result classes."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from dupsearch import limits
from dupsearch.results import Question

MAX_BATCH, MAX_TOP = 500, 100

Text = Annotated[str, Field(max_length=20_000)]
LongText = Annotated[str, Field(max_length=limits.FIELD_CHARACTERS)]
Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.ID_CHARACTERS)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class QueryBody(_Strict):
    text: Text
    body: LongText = ""
    top: int = Field(5, ge=1, le=MAX_TOP)
    threshold: float = Field(0.5, gt=0, le=1)
    screen: bool = False


class ScreenBody(_Strict):
    texts: list[Text] = Field(max_length=MAX_BATCH)
    threshold: float | None = Field(None, gt=0, le=1)


class PairBody(_Strict):
    question1: Text
    question2: Text


class ScoreBody(_Strict):
    pairs: list[PairBody] = Field(max_length=MAX_BATCH)


class QuestionBody(_Strict):
    question: Text
    body: LongText = ""
    metadata: dict[str, Any] = {}

    def with_id(self, question_id: str, row: int) -> Question:
        return Question(self.question, question_id, self.metadata, self.body, "request", row)


class NewQuestion(QuestionBody):
    id: Id


class AddBody(_Strict):
    questions: list[NewQuestion] = Field(max_length=MAX_BATCH)
    force: bool = Field(False, description="Allow giving most of the ids to unrelated questions.")


class MarkBody(_Strict):
    first: Id
    second: Id
    duplicate: bool


@dataclass(frozen=True)
class Probability:
    probability: float


@dataclass(frozen=True)
class StoredText:
    id: str
    question: str


@dataclass(frozen=True)
class Failure:
    error: str
