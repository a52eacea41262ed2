from tickroom_actors.store import keys
from tickroom_actors.store.archive import values
from tickroom_actors.store.archive.shard import is_exported


def test_a_key_that_comes_back_between_its_type_and_its_value_fails_no_export(redis_server, redis_url):
    """A checkpoint deletes a room's journal, and the next commit makes it again."""
    client, key = redis_server.client, b"tr:journal"
    kind = client.type(key)
    client.rpush(key, b"entry")
    assert values.from_reply(kind, client.execute_command(*values.read_command(kind, key))) == (None, None)


def test_the_seats_promised_in_a_room_that_is_opening_are_not_exported():
    assert not is_exported(keys.opening("arena").encode())
