"""What an exported file holds, what it hides, and what is refused."""

import io
import json
import lzma
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from support.chat_server import completion, error
from support.common import played
from support.exports import assert_same_tables

from regret_envs import export, limits, load
from regret_envs.store.private_text import without_places


def members(path):
    with tarfile.open(path) as archive:
        return {each.name: archive.extractfile(each).read() for each in archive}


def rewritten(path, name, change):
    contents = members(path)
    contents[name] = change(contents[name])
    with tarfile.open(path, "w:xz") as archive:
        for each, content in contents.items():
            (member := tarfile.TarInfo(each)).size = len(content)
            archive.addfile(member, io.BytesIO(content))


@pytest.fixture
def file():
    played(agents="hedge", rounds=2)
    return export("run")


def test_nothing_private_is_in_it(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-SECRET")
    server.usual = completion('SECRET {"policy": {"C": 0.25, "D": 0.75}, "prediction": {"C": 1, "D": 0}}')
    server.usual["body"]["model"] = "/home/SECRET/my models/small.gguf"
    server.script = [completion("SECRET")] * 3 + [error(400, "SECRET")]
    (own := tmp_path / "SECRET").mkdir()
    (own / "moves.json").write_text('{"": "C", "C": "C", "D": "D"}')
    model = f"openai:any,base_url={server.url},api_key_env=MY_KEY,system='Keep, \"SECRET\".',concurrency=1"
    model += ',extra_body=\'{"key": "SECRET"}\''
    guarded = 'guard,budget=1,agent="{}"'.format(model.replace('"', '""'))
    folder = played(
        games=["prisoners-dilemma", "volunteer,players=3"],
        agents=[model, guarded, f"table:{own}/moves.json", "python:support.players:Announcer,words=SECRET"],
        opponents=["tft", "lineup,of=[hedge,'python:support.players:Announcer,words=SECRET']"],
        factors={"story": ["A SECRET tale.", "Another, SECRET."]},
        rounds=2,
    )
    assert len(folder.failures)
    assert "SECRET" in folder.summary.to_csv()
    stored = lzma.decompress((file := export("run")).read_bytes())
    for private in ("SECRET", "127.0.0.1", str(server.server_port) + "/", str(tmp_path), "Round 1"):
        assert private.encode() not in stored
    assert b"small.gguf" in stored

    alone = load(file).summary
    assert len(alone) == len(folder.summary)
    assert (alone["paid_calls"].sum(), alone["failed"].sum()) == tuple(
        folder.summary[["paid_calls", "failed"]].sum()
    )
    for part in Path("run/rounds").iterdir():  # the folder's names remain, and so the file's are restored
        part.unlink()
    assert_same_tables(load(file, "run"), folder, ["summary", "by_factor"])


def test_models_on_two_servers_stay_apart(server):
    for name, url in (("a", server.url), ("b", server.url.replace("/v1", "/v2"))):
        played(name, agents=f"openai:any,base_url={url}", rounds=1)
    assert len(load(export("a"), export("b")).leaderboard) == 2


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("meta/llama-3 at p=1/3, C / D", "meta/llama-3 at p=1/3, C / D"),
        (r"C:\Users\ann\model.zip", r"hidden-\w{8}/model.zip"),
        ("see ~/ann/a.txt, or https://ann.example/v1", r"see hidden-\w{8}/a.txt, or hidden-\w{8}"),
        ("box 10.1.2.3:80", r"box hidden-\w{8}"),
    ],
)
def test_places_are_hidden_in_any_text(text, public):
    assert pd.Series([without_places(text)]).str.fullmatch(public).item()


def test_the_same_folder_gives_the_same_bytes(file):
    assert export("run", "again.tar.xz").read_bytes() == file.read_bytes()


def test_only_an_export_is_overwritten(file):
    assert export("run") == file
    with pytest.raises(ValueError, match="is no exported file: choose another name"):
        export("run", "run/run.json")
    assert len(load("run").episodes) == 2


def test_any_damage_is_refused(file):
    whole = file.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(0, len(whole), 37))
    for damaged in (*flipped, whole[:-1], whole[: len(whole) // 2], b"", b"agent,score\n"):
        file.write_bytes(damaged)
        with pytest.raises(ValueError, match=f"{file} is damaged, or is no exported file: ."):
            load(file)


def test_a_packed_folder_is_not_taken_for_one(file):
    with tarfile.open("folder.tar.xz", "w:xz") as archive:
        archive.add("run")
    with pytest.raises(ValueError, match=r"no exported file: it lacks 'export\.json'"):
        load("folder.tar.xz")


def test_tables_that_do_not_fit_are_refused(file):
    rewritten(
        file, "episodes.parquet", lambda old: pd.read_parquet(io.BytesIO(old)).assign(cell=7).to_parquet()
    )
    with pytest.raises(ValueError, match="a column cell refers to something that the file lacks"):
        load(file)


def test_a_later_version_is_refused(file):
    rewritten(file, "export.json", lambda old: json.dumps(json.loads(old) | {"export_version": 2}).encode())
    with pytest.raises(ValueError, match="exported by a later release: upgrade regret-envs"):
        load(file)


def test_a_file_past_the_limit_is_refused(file, monkeypatch):
    monkeypatch.setattr(limits, "EXPORT_BYTES", 10_000)
    with pytest.raises(ValueError, match="unpacks to more than the limit of 10,000 bytes"):
        load(file)
