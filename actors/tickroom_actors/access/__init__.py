"""How gateways and the warden reach rooms, wherever they are and whether or not they are awake."""

from tickroom_actors.access.channel import Channel, Listener
from tickroom_actors.access.rooms import Rooms
from tickroom_actors.store.records import NewRoom, Page, RoomRecord, State

__all__ = ["Channel", "Listener", "NewRoom", "Page", "RoomRecord", "Rooms", "State"]
