import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file, save_file

from devtools.baseline import generate_linear_model
from devtools.helpers import compute_difference, create_photo
from scumble import Stylizer
from scumble.io.styles import DATA_DIRECTORY
from training.exemplar.__main__ import main
from training.exemplar.backend import ReplicationPadding
from training.exemplar.feature_losses import compute_transport_loss
from training.exemplar.vgg import VGG16_FILE_NAME, VGG19_FILE_NAME, Vgg16


@pytest.fixture(autouse=True)
def seed_generator():
    torch.manual_seed(0)


@pytest.fixture
def run_training(tmp_path, monkeypatch):
    """Return a function that trains with generated loss networks, and returns the weights."""
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)  # restores it after the test
    data_directory = tmp_path / "data"
    for name, photo in (("photos", "astronaut"), ("styles", "coffee")):
        (data_directory / name).mkdir(parents=True)
        Image.fromarray(create_photo(200, 200, photo)).save(data_directory / name / "image.png")
    vgg = Vgg16()
    for kernel in list(vgg.parameters())[::2]:
        torch.nn.init.kaiming_normal_(kernel)
    save_file(vgg.state_dict(), data_directory / VGG16_FILE_NAME)
    save_file(generate_linear_model("r31").vgg.state_dict(), data_directory / VGG19_FILE_NAME)

    def run_command(**options):
        main(None, None, None, tmp_path, steps=1, batch_size=2, content_side=128, style_side=96, **options)
        return load_file(tmp_path / "model.safetensors")

    return run_command


@pytest.mark.parametrize("margin", [1, 2])
def test_replication_padding_matches_torch(margin):
    tensor = torch.arange(120.0).view(2, 3, 4, 5).requires_grad_()
    outputs = ReplicationPadding.apply(tensor, margin), F.pad(tensor, [margin] * 4, "replicate")
    assert torch.equal(*outputs)
    assert torch.equal(*(torch.autograd.grad(x.square().sum(), tensor)[0] for x in outputs))


def test_the_transport_loss_has_the_gradient_of_its_value():
    output, style, weight = (
        torch.randn(1, 4, 20, 20),
        3 * torch.randn(1, 4, 20, 20) + 1,
        torch.rand(1, 1, 20, 20),
    )

    def compute_loss(gain):
        return compute_transport_loss([gain * output], [style], weight).sum()

    gain = torch.tensor(1.0, requires_grad=True)
    (gradient,) = torch.autograd.grad(compute_loss(gain), gain)
    assert gradient.item() == pytest.approx((compute_loss(1.05) - compute_loss(0.95)).item() / 0.1, rel=0.02)


def test_a_training_step_updates_every_parameter(run_training):
    trained = run_training(start_from=DATA_DIRECTORY, learning_rate=0.005)
    for name, initial in load_file(DATA_DIRECTORY / "model.safetensors").items():
        assert 0 < (trained[name] - initial).abs().max() < 0.1, name


def test_the_stylizer_uses_weights_that_were_trained_from_scratch(run_training, stylizer, tmp_path):
    run_training()
    photo = create_photo()
    result, built_in_result = (
        x.stylize(photo, "ink", style_size=64).image for x in (Stylizer(tmp_path), stylizer)
    )
    assert result.std() > 10
    assert compute_difference(result, photo).mean() > 5
    assert compute_difference(result, built_in_result).mean() > 5
