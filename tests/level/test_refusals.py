import copy
import math
import os
import random
import sys

import pytest

from tickroom.errors import BuildError
from tickroom.level import bake, limits

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def refused(path, code, words, **options):
    with pytest.raises(BuildError, match=words) as caught:
        bake(path, **options)
    assert caught.value.code == code
    assert caught.value.file.endswith(path.name)
    assert caught.value.message.endswith(".") and "\n" not in caught.value.message


def test_an_empty_scene(model):
    model.json["meshes"][0]["primitives"][0]["mode"] = 1
    refused(model.glb(), "level_empty", "no solid triangles")
    model.json["scenes"] = []
    refused(model.glb(), "level_empty", "no scene")


def test_a_file_cut_short_anywhere(model):
    for path in (model.glb(), model.gltf()):
        whole = path.read_bytes()
        for length in range(4, len(whole), 7):
            refused(model.write(path.name, whole[:length]), "invalid_level", "truncated")
    model.write("level.bin", model.blob[:-4])
    refused(model.gltf("level.bin"), "invalid_level", "buffer 0 is truncated")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty file"),
        (b"Kaydara FBX Binary", "neither a .glb nor a .gltf"),
        (b'{"asset": {"version": "1.0"}}', "not glTF 2.0"),
        (b"glTF\1\0\0\0\x0c\0\0\0", "version 1"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b'{"asset": {"version": "2.0"}, "extensionsRequired": ["ACME_voxels"]}', "ACME_voxels"),
    ],
    ids=range(6),
)
def test_what_is_not_gltf(model, data, words):
    refused(model.write("level.glb", data), "invalid_level", words)


def test_a_bad_index(model):
    model.node(mesh=model.mesh(indices=[0, 1, 3]))
    refused(model.glb(), "invalid_level", "mesh 1 has the index 3, but only 3 vertices")
    model.json["nodes"][1]["mesh"] = 7
    refused(model.glb(), "invalid_level", "mesh 7, but has only 2")
    model.json["nodes"][1]["mesh"] = -1
    refused(model.glb(), "invalid_level", "`mesh` must be a whole number")


@pytest.mark.parametrize("number", [math.nan, math.inf])
def test_what_is_not_finite(model, number):
    model.node(name="Rock", mesh=model.mesh([[0, 0, 0], [number, 0, 0], [0, 0, 1]]))
    refused(model.glb(), "invalid_level", "vertex that is not finite")
    model.json["nodes"][1] |= {"mesh": 0, "scale": [number, 1, 1]}
    refused(model.glb(), "invalid_level", "'Rock', `scale` must be 3 finite numbers")
    model.json["nodes"][1]["scale"] = [1e300, 1, 1]
    refused(model.glb(), "invalid_level", "'Rock' has a vertex .* over 100,000 m away")


def test_nodes_that_are_not_a_tree(model):
    child = model.node(0, name="Child", children=[0])
    refused(model.glb(), "invalid_level", "'Floor' is its own ancestor.*cycle")
    model.json["nodes"][child]["children"] = []
    model.node(children=[child])
    refused(model.glb(), "invalid_level", "'Child' has two parents")


@pytest.mark.parametrize(
    "uri", ["../level.bin", "%2e%2e/level.bin", "..\\level.bin", "link.bin", "{}", "file://{}", "C:\\a"]
)
def test_a_buffer_outside_the_folder(model, uri):
    outside = model.write("../level.bin", model.blob).resolve()
    (model.folder / "link.bin").symlink_to(outside)
    refused(model.gltf(uri.format(outside)), "level_outside", "outside the game's folder")


@pytest.mark.parametrize("uri", ["https://levels.invalid/level.bin", "//levels.invalid/level.bin"])
def test_a_buffer_on_a_network(model, uri):
    refused(model.gltf(uri), "level_outside", "on a network")


def test_a_level_outside_the_folder(model, tmp_path):
    refused(model.glb(), "level_outside", "outside the game's folder", root=tmp_path / "other")


def test_a_buffer_that_is_no_file(model):
    refused(model.gltf("gone.bin"), "level_missing", "'gone.bin' does not exist")
    os.mkfifo(model.folder / "pipe.bin")
    refused(model.gltf("pipe.bin"), "level_missing", "not a file")


def test_a_git_lfs_pointer(model):
    refused(model.write("level.glb", LFS_POINTER), "level_missing", "Git LFS pointer")
    model.write("level.bin", LFS_POINTER)
    refused(model.gltf("level.bin"), "level_missing", "'level.bin' is a Git LFS pointer")


def test_geometry_that_moves(model):
    lift = model.node(name="Lift")
    model.node(lift, name="Platform", mesh=0)
    model.json["animations"] = [{"channels": [{"target": {"node": model.node(name="Bird"), "path": "rotation"}}]}]
    assert len(bake(model.glb()).indices) == 2
    target = model.json["animations"][0]["channels"][0]["target"]
    target["node"] = lift
    refused(model.glb(), "level_moves", "'Platform' is animated")
    target.clear()
    target["extensions"] = {"KHR_animation_pointer": {"pointer": f"/nodes/{lift}/scale"}}
    refused(model.glb(), "level_moves", "'Platform' is animated")
    model.json["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": 0}]
    refused(model.glb(), "level_moves", "'Floor' morphs")
    assert len(bake(model.glb(), rest_pose=True).indices) == 2


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("ecctrl-testMap.glb", "DracoPy", "draco"), ("collision-world.vpf.glb", "meshoptimizer", "meshopt")],
)
def test_a_missing_extra_is_named(shared, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    refused(shared / "gltf" / name, "extra_missing", rf"pip install 'tickroom\[{extra}\]'")


def test_limits_are_checked_from_the_counts_before_any_data_is_read(model):
    model.json["accessors"][1]["count"] = 3 * limits.MAX_TRIANGLES + 3
    refused(model.glb(), "level_too_large", "1,000,001 solid triangles, and the limit is 1,000,000")
    model.json["accessors"][1]["count"] = 3
    instances = {"attributes": {"TRANSLATION": model.accessor([[0, 0, 0]], count=10**12)}}
    model.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": instances}
    refused(model.glb(), "level_too_large", "solid triangles")
    del model.json["nodes"][0]["extensions"]
    model.json["accessors"][0] = {"count": 10**12, "type": "VEC3", "componentType": 5126}
    refused(model.glb(), "level_too_large", "once decoded")
    model.json["meshes"][0]["primitives"] = [{}] * (limits.MAX_PRIMITIVES + 1)
    refused(model.glb(), "level_too_large", "50,001 primitives")
    model.json["nodes"] = [{}] * (limits.MAX_NODES + 1)
    refused(model.glb(), "level_too_large", "50,001 nodes")
    os.truncate(model.folder / "level.glb", limits.MAX_FILE_BYTES + 2**20)
    refused(model.folder / "level.glb", "level_too_large", "257 MiB of files")


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


def survives(path):
    """Whether it baked, to a mesh that is safe to use. Anything but a BuildError fails the test."""
    try:
        level = bake(path, rest_pose=True)
    except BuildError:
        return False
    assert 0 <= level.indices.min() <= level.indices.max() < len(level.vertices)
    assert abs(level.vertices).max() <= limits.MAX_COORDINATE_M
    return True


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.long)])
def test_any_wrong_value_in_the_json_is_baked_or_refused(model, stride):
    sparse = {"count": 1, "indices": {"bufferView": 1, "componentType": 5123}, "values": {"bufferView": 0}}
    model.json["accessors"][0] |= {"sparse": sparse, "byteOffset": 0}
    model.json["bufferViews"][0]["byteStride"] = 12
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 0}}}
    model.node(0, mesh=model.mesh(mode=5), matrix=[1] * 16, extensions=instancing, extras={"tickroom": "both"})
    model.node(name="spawn", rotation=[0, 0, 0, 1])
    model.json |= {"scene": 0, "images": [{"uri": "a.png"}], "skins": [{"joints": [0]}]}
    model.json["buffers"] = [{"uri": model.write("a.bin", model.blob).name, "byteLength": len(model.blob)}]
    original, outcomes = model.json, set()
    wrong = [None, -1, 0, 2, 10**30, 1.5, 1e308, "x\0", "\ud800", "x" * 5000, [], {}, [[]]]
    for position in range(len(list(places(original)))):
        for value in wrong[position % stride :: stride]:
            model.json = copy.deepcopy(original)
            holder, key = list(places(model.json))[position]
            holder[key] = value
            outcomes.add(survives(model.glb()))
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["collision-world.vpf.glb", "ecctrl-testMap.glb", "SimpleInstancing.glb"])
def test_damaged_bytes_are_baked_or_refused(shared, model, name):
    whole, chance, outcomes = (shared / "gltf" / name).read_bytes(), random.Random(name), set()
    for _ in range(40):
        damaged = bytearray(whole)
        for _ in range(chance.choice([1, 20])):
            damaged[chance.randrange(len(whole))] = chance.randrange(256)
        outcomes.add(survives(model.write("level.glb", damaged)))
    assert outcomes == {True, False}
