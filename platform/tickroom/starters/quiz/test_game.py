from pathlib import Path

import pytest

from tickroom import TickroomError
from tickroom.testing import LocalRoom

GAME = Path(__file__).parent


def test_choices_stay_hidden_until_everyone_has_answered():
    room = LocalRoom(GAME)
    ann, bob = room.join("ann"), room.join("bob")
    ann.command("start")
    right = room.state.secret

    ann.command("answer", choice=right)
    seen_by_bob = bob.snapshot()
    assert "secret" not in seen_by_bob["room"]
    assert "choice" not in seen_by_bob["entities"][0]

    bob.command("answer", choice=(right + 1) % 4)
    assert bob.snapshot()["room"]["right"] == right
    assert (ann.player.score, bob.player.score) == (1, 0)


def test_a_question_closes_by_itself_even_after_a_restore():
    room = LocalRoom(GAME)
    ann = room.join("ann")
    ann.command("start")
    room.restore(room.save())

    room.wait(21)

    with pytest.raises(TickroomError, match="No question is open"):
        ann.command("answer", choice=0)
