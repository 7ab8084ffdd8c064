import time
from pathlib import Path

import pytest

from sessions_app.context.errors import Refused
from sessions_app.llm.local import install

from . import tiny_model
from .mock_hub import REPOSITORY
from .processes import ends


def test_looking_at_progress_downloads_and_writes_nothing(hub, data_dir):
    assert install.progress(REPOSITORY).stage == "absent"
    assert not hub.downloads
    assert not list(data_dir.iterdir())


def test_repository_is_installed_once_however_often_it_is_asked_for(hub, other_app):
    hub.flowing.clear()
    install.start(REPOSITORY)
    install.start(REPOSITORY)
    app = other_app(f"install.start('{REPOSITORY}'); print(install.progress('{REPOSITORY}').stage)")
    assert app.stdout.readline() == "downloading\n"
    assert not app.children()

    hub.flowing.set()
    weights = install.ensure(REPOSITORY)

    assert weights.read_bytes().startswith(b"GGUF")
    assert install.progress(REPOSITORY).stage == "ready"
    assert hub.downloads.count("model.safetensors") == 1


def test_progress_gives_the_size_of_the_download(hub):
    hub.flowing.clear()
    install.start(REPOSITORY)
    while (now := install.progress(REPOSITORY)).running and not now.total_bytes:
        time.sleep(0.01)
    hub.flowing.set()
    install.ensure(REPOSITORY)

    assert now == install.Progress("downloading", 0, len(hub.files["model.safetensors"]))


def test_download_cut_off_by_a_crash_can_be_started_again(hub, other_app, tmp_path):
    hub.flowing.clear()
    app = other_app(f"install.start('{REPOSITORY}')")
    assert hub.stalled.wait(60)
    [installer] = app.children()

    app.kill()

    assert ends(installer)
    assert not list(tmp_path.rglob("*.incomplete"))
    assert install.progress(REPOSITORY) == install.INTERRUPTED
    hub.flowing.set()
    assert install.ensure(REPOSITORY).read_bytes().startswith(b"GGUF")


def test_deleted_model_is_converted_again_from_the_cache_with_no_network(hub):
    install.ensure(REPOSITORY).unlink()
    assert install.progress(REPOSITORY).stage == "absent"
    hub.close()

    assert install.ensure(REPOSITORY).is_file()


def test_gguf_file_on_the_hub_is_used_as_it_is(hub, make_gguf):
    hub.files = {"q8/tiny.gguf": Path(make_gguf()).read_bytes(), "other.gguf": b"GGUF"}

    weights = install.ensure(f"{REPOSITORY}/q8/tiny.gguf")

    assert weights.read_bytes() == hub.files["q8/tiny.gguf"]
    assert hub.downloads == ["q8/tiny.gguf"]


def test_folder_on_disk_is_converted(tmp_path, data_dir):
    folder = tiny_model.save(tmp_path / "tiny", tiny_model.files())

    assert install.ensure(str(folder)).parent == data_dir / "models"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("acme/unknown", "Hugging Face has no model named acme/unknown"),
        (f"{REPOSITORY}/missing.gguf", "has no file named missing.gguf"),
        ("missing.gguf", "There is no GGUF file or model folder at"),
    ],
)
def test_wrong_name_gives_one_plain_message(hub, model, message):
    with pytest.raises(Refused, match=message) as refusal:
        install.ensure(model)

    assert install.progress(model) == install.Progress("failed", error=str(refusal.value))


def test_unsupported_architecture_is_refused_before_its_weights_are_fetched(hub):
    hub.files = tiny_model.files(model_type="gpt2")

    with pytest.raises(Refused, match="its architecture is gpt2"):
        install.ensure(REPOSITORY)

    assert "model.safetensors" not in hub.downloads


def test_model_too_large_for_the_disk_is_refused_before_it_is_fetched(hub):
    hub.listed_sizes = {"model.safetensors": 10**18}

    with pytest.raises(Refused, match=r"GB free\. Make room"):
        install.ensure(REPOSITORY)

    assert "model.safetensors" not in hub.downloads


def test_no_network_gives_one_plain_message(hub):
    hub.close()

    with pytest.raises(Refused, match="Cannot reach Hugging Face"):
        install.ensure(REPOSITORY)


def test_unusable_models_folder_is_refused(hub, data_dir):
    (data_dir / "models").touch()

    with pytest.raises(Refused, match="Check that the folder is writable"):
        install.start(REPOSITORY)
