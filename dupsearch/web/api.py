"""The routes under /api. Each is one call on the archive."""

from typing import Annotated, TypeVar

from fastapi import APIRouter, HTTPException, Path, Query

from dupsearch.archive import Archive
from dupsearch.errors import DupsearchError, InputError
from dupsearch.normalise import is_blank
from dupsearch.results import (
    Check,
    Cluster,
    ClusterOutline,
    DoubtfulPair,
    IndexSummary,
    Info,
    Mark,
    Match,
    Question,
    Screening,
)
from dupsearch.reviewing import ClusterOrder
from dupsearch.web import bodies
from dupsearch.web.lanes import BatchingLane, Lane

Result = TypeVar("Result")
Limit = Annotated[int, Query(ge=1, le=200)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]


def api_routes(archive: Archive) -> APIRouter:
    router = APIRouter(prefix="/api", responses={"default": {"model": bodies.Failure, "description": "An error"}})
    reading, writing = Lane(2), Lane(1)
    _match_routes(router, archive)
    _question_routes(router, archive, reading, writing)
    _review_routes(router, archive, reading, writing)

    @router.head("/health", include_in_schema=False)
    @router.get("/health")
    async def health() -> dict[str, str]:
        """Answers 200 while the database does. It needs no token."""
        try:
            await reading(archive.last_run)
        except DupsearchError as error:  # its message names the database, and this caller may have no token
            raise HTTPException(503, "The archive cannot be read.") from error
        return {"status": "ok"}

    @router.get("/info")
    async def info() -> Info:
        """The archive's size, model, device and problems."""
        return await reading(archive.info)

    return router


def _match_routes(router: APIRouter, archive: Archive) -> None:
    querying, scoring = BatchingLane(archive.check_many, threads=2), Lane(1)

    @router.post("/query")
    async def query(asked: bodies.QueryBody) -> list[Match] | Check:
        """The best matches for a question, the likeliest first. With `screen`, an object with its screening too."""
        if is_blank(asked.text):
            raise InputError("The query is empty.")
        question = Question(asked.text, body=asked.body)
        result = await querying(question, top=asked.top, threshold=asked.threshold, screen=asked.screen)
        return result if asked.screen else result.matches

    @router.post("/screen")
    async def screen(asked: bodies.ScreenBody) -> list[Screening]:
        """How likely each text is a provocation, in order. It is advice for a moderator."""
        return await scoring(archive.screen, asked.texts, threshold=asked.threshold)

    @router.post("/score")
    async def score(asked: bodies.ScoreBody) -> list[bodies.Probability]:
        """The probability that each pair asks the same thing, in order."""
        pairs = [(pair.question1, pair.question2) for pair in asked.pairs]
        return list(map(bodies.Probability, await scoring(archive.score, pairs)))


def _question_routes(router: APIRouter, archive: Archive, reading: Lane, writing: Lane) -> None:
    @router.post("/questions")
    async def add_questions(given: bodies.AddBody) -> IndexSummary:
        """Add or update questions by id. The next query finds them."""
        questions = [each.with_id(each.id, row) for row, each in enumerate(given.questions, 1)]
        return await writing(archive.add, questions, force=given.force)

    @router.put("/questions/{id:path}")
    async def put_question(id: bodies.Id, given: bodies.QuestionBody) -> IndexSummary:
        """Add one question, or replace its text, body and metadata."""
        summary = await writing(archive.add, [given.with_id(id, 1)])
        if summary.skipped:
            raise InputError("The question is empty.")
        return summary

    @router.get("/questions/{id:path}")
    async def get_question(id: bodies.Id) -> bodies.StoredText:
        return bodies.StoredText(id, _found((await reading(archive.get, [id])).get(id), "question"))

    @router.delete("/questions/{id:path}", status_code=204)
    async def remove_question(id: bodies.Id) -> None:
        """Forget a question, its text and its marks."""
        _found(await writing(archive.remove, id), "question")


def _review_routes(router: APIRouter, archive: Archive, reading: Lane, writing: Lane) -> None:
    @router.get("/clusters")
    async def list_clusters(
        order: ClusterOrder = "size", limit: Limit = 50, offset: Offset = 0
    ) -> list[ClusterOutline]:
        """The last run's clusters: the largest first, or those with the least likely member."""
        return await reading(archive.outline_clusters, order, limit, offset)

    @router.get("/clusters/{id}")
    async def get_cluster(id: Annotated[int, Path(ge=1, lt=2**31)]) -> Cluster:
        """A cluster with its members. A retired id leads to its successor."""
        return _found(await reading(archive.find_cluster, id), "cluster")

    @router.get("/review")
    async def review_queue(limit: Limit = 50, offset: Offset = 0) -> list[DoubtfulPair]:
        """The unmarked pairs that are nearest to the threshold."""
        return await reading(archive.doubtful_pairs, limit, offset)

    @router.get("/marks")
    async def list_marks() -> list[Mark]:
        return await reading(archive.marks)

    @router.post("/marks", status_code=204)
    async def add_mark(given: bodies.MarkBody) -> None:
        """Record a person's ruling. It holds from the next cluster run on."""
        await writing(archive.mark, given.first, given.second, duplicate=given.duplicate)

    @router.delete("/marks", status_code=204)
    async def remove_mark(first: str, second: str) -> None:
        await writing(archive.unmark, first, second)


def _found(value: Result | None, kind: str) -> Result:
    if not value:
        raise HTTPException(404, f"The archive has no such {kind}.")
    return value
