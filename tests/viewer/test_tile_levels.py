"""2D games in a browser."""

import shutil

import pytest

from support.games import write_game
from support.grids import dig_by_clicking
from support.pages import play
from support.tiled import DIGGABLE, map_files
from tickroom.bundle.builder import build_game
from tickroom.starters import starter_folder

DIG = """
    @command
    def dig(self, x: int) -> None:
        self.room.ground[x, 0] = 0

    @predicted"""
RED, BLUE, YELLOW, BLACK, BACKDROP = [200, 0, 0], [0, 0, 200], [255, 255, 0], [0, 0, 0], [29, 35, 43]


def colour_at(x, y):
    return f"""(() => {{
        const {{ renderer, scene, camera, three }} = viewer, gl = renderer.getContext(), pixel = new Uint8Array(4);
        const at = new three.Vector3({x}, {y}, 0).project(camera).addScalar(1).multiplyScalar(0.5);
        renderer.render(scene, camera);
        const [x, y] = [at.x * gl.drawingBufferWidth, at.y * gl.drawingBufferHeight];
        gl.readPixels(x, y, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel);
        return [...pixel.slice(0, 3)];
    }})()"""


@pytest.mark.long
@pytest.mark.parametrize("aims", [True, False])
async def test_the_help_offers_the_mouse_only_to_a_game_that_reads_it(chromium, site, tmp_path, aims):
    rules = DIGGABLE if aims else DIGGABLE.replace("    target: Point\n", "").replace("self.input.target", "Vec3()")
    await site.store.builds.publish(build_game(write_game(tmp_path, rules, 'level = "map.tmx"', map_files())))
    tab = await play(chromium, site.url, "test")
    await tab.until("viewer && me.grounded && room.stats.predicting")
    await tab.page.locator(".tr-help", has_text="move", has_not_text="look").wait_for()
    assert ("aim" in await tab.page.inner_text(".tr-help")) == aims


async def test_a_map_is_drawn_walked_on_pointed_at_and_dug(chromium, site, tmp_path):
    rules = DIGGABLE.replace("\n    @predicted", DIG)
    folder = write_game(tmp_path, rules, 'level = "map.tmx"\ncontrols.target = "aim"', map_files())
    await site.store.builds.publish(build_game(folder))
    tab = await play(chromium, site.url, "test")
    await tab.until("viewer && me.grounded && room.stats.predicting")
    await tab.read("viewer.orbit.distance = 2.5")
    await tab.until("viewer.camera.position.z < 60")
    await tab.page.screenshot(path=tmp_path / "map.png")

    # The sign is flipped, so its black half is on the right.
    for x, y, colour in [
        (0.5, 0.5, RED),
        (5.5, 2.5, BLUE),
        (1.25, 1.5, YELLOW),
        (1.75, 1.5, BLACK),
        (6.5, 0.5, BACKDROP),
    ]:
        assert await tab.read(colour_at(x, y)) == pytest.approx(colour, abs=3)

    await tab.read("room.command('dig', { x: 0 })")
    await tab.until(f"{colour_at(0.5, 0.5)}[0] < 100")
    await tab.page.mouse.move(470, 200)
    await tab.until("me.target.x > me.pos.x + 5 && me.target.z === 0")
    await tab.page.keyboard.down("d")
    await tab.until("me.pos.x > 3")
    assert tab.errors == []


async def test_dig_is_played_in_its_own_view(chromium, site, tmp_path):
    await site.serve("dig")
    tab = await play(chromium, site.url, "dig", {"viewport": {"width": 800, "height": 500}})
    await tab.until("room.stats.predicting")
    await dig_by_clicking(tab.page, 800, 500)
    await tab.page.screenshot(path=tmp_path / "dig.png")
    await tab.page.keyboard.down("d")
    await tab.until("me.pos.x % 1 !== 0.5")  # even between two rocks, it leaves the middle of its cell
    assert tab.errors == [] and not any("viewer.js" in url for url in tab.fetched)


@pytest.mark.long
async def test_a_grid_with_no_map_is_drawn_in_colours(chromium, site, tmp_path):
    folder = shutil.copytree(starter_folder("dig"), tmp_path / "dig", ignore=shutil.ignore_patterns("view.js"))
    await site.store.builds.publish(build_game(folder))
    tab = await play(chromium, site.url, "dig")
    await tab.until("viewer?.scene.getObjectByName('tiles').children[0].children.length")
    await tab.page.screenshot(path=tmp_path / "colours.png")
    assert tab.errors == []
